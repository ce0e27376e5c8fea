library_sources += files('check.c', 'inputs.c', 'job.c', 'output.c', 'report.c')
