library_sources += files('read.c', 'write.c')
