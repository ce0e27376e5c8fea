library_sources += files(
  'loss.c',
)
