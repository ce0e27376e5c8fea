library_sources += files('cases.c', 'crops.c', 'drawings.c', 'sinks.c', 'tensors.c')
