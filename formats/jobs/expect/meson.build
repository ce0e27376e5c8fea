library_sources += files('expect.c', 'stored.c')
