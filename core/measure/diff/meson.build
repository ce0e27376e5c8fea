library_sources += files('diff.c', 'layers.c')
