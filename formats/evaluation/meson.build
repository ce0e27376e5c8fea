library_sources += files(
  'charts.c',
  'figures.c',
  'gallery.c',
  'page.c',
  'stored.c',
)
