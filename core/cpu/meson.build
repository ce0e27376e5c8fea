library_sources += files(
  'lower.c',
  'view.c',
)
