library_sources += files(
  'generate.c',
  'measure.c',
  'one_hot.c',
  'reshape.c',
)
