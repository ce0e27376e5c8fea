library_sources += files('timing.c')
