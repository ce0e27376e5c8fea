library_sources += files('counterpart.c', 'report.c')
