library_sources += files(
  'charts.c',
  'confusion.c',
  'gallery.c',
  'overlay.c',
  'page.c',
  'stored.c',
  'summary.c',
)
