library_sources += files(
  'fold.c',
  'specialise.c',
)
