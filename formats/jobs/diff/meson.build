library_sources += files('counterpart.c', 'job.c', 'report.c')
