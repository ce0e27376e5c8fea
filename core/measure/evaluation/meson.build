library_sources += files(
  'evaluation.c',
  'figures.c',
  'matching.c',
  'objects.c',
  'scoring.c',
)
