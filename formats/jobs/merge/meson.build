library_sources += files('filter.c', 'merge.c', 'output.c', 'shards.c')
