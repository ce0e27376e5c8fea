library_sources += files('policy.c')
