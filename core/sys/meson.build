library_sources += files(
  'library.c',
  'mapping.c',
)
