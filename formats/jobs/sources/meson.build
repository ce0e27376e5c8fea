library_sources += files('files.c', 'frames.c', 'list.c', 'source.c', 'tensor_files.c', 'videos.c')
