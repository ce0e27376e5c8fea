library_sources += files(
  'clock.c',
  'library.c',
  'machine.c',
  'mapping.c',
  'path.c',
  'pool.c',
  'quota.c',
)

# A page has no folders, and writes no files.
if not is_wasm
  library_sources += files('atomic_file.c', 'digest.c', 'files.c', 'folder.c')
  library_sources += files('optional.c', 'signals.c', 'terminal.c', 'threads.c')
endif
