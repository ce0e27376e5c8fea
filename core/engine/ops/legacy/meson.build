library_sources += files(
  'legacy.c',
)
