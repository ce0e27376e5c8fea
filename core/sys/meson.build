library_sources += files(
  'clock.c',
  'draft.c',
  'folder.c',
  'library.c',
  'machine.c',
  'mapping.c',
  'path.c',
  'pool.c',
)
