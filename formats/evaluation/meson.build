library_sources += files(
  'charts.c',
  'coco_results.c',
  'confusion.c',
  'gallery.c',
  'overlay.c',
  'page.c',
  'summary.c',
)
