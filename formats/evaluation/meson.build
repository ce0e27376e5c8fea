library_sources += files(
  'charts.c',
  'evaluation.c',
  'figures.c',
  'gallery.c',
  'matching.c',
  'page.c',
  'stored.c',
)
