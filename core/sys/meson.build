library_sources += files(
  'folder.c',
  'library.c',
  'mapping.c',
  'path.c',
)
