library_sources += files(
  'registry.c',
  'support.c',
)
