library_sources += files(
  'mapping.c',
)
