library_sources += files('info.c')
