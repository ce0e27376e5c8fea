library_sources += files('duplicates.c', 'neighbours.c')
