library_sources += files('marks.c')
