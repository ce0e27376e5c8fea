library_sources += files(
  'bias.c',
  'layers.c',
  'placement.c',
  'quantizer.c',
  'scales.c',
  'search.c',
  'statistics.c',
  'survey.c',
  'weights.c',
)
