library_sources += files(
  'draft.c',
  'folder.c',
  'library.c',
  'mapping.c',
  'path.c',
)
