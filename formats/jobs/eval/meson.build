library_sources += files('images.c', 'stored.c')
