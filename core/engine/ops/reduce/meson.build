library_sources += files(
  'arg.c',
  'cumulative.c',
  'reduce.c',
)
