library_sources += files(
  'evaluation.c',
  'matching.c',
  'scoring.c',
)
