library_sources += files('earlier_outputs.c',
  'files.c', 'frames.c', 'list.c', 'source.c', 'tensor_files.c', 'videos.c')
