library_sources += files('cases.c', 'crops.c', 'drawings.c', 'effects.c', 'found.c', 'sorted.c', 'sinks.c', 'tensors.c', 'texts.c')
