library_sources += files('machine.c', 'path.c', 'pool.c', 'starter_heap.c', 'windows_names.c')

# A page has no folders, and writes no files.
if not is_wasm
  library_sources += files('atomic_file.c', 'digest.c', 'files.c', 'folder.c', 'optional.c')
  library_sources += files('path_map.c', 'wildcards.c')
endif

subdir(is_windows ? 'windows' : 'posix')
