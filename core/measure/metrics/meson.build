library_sources += files(
  'boxes.c',
  'classes.c',
  'coco.c',
  'mistakes.c',
  'region.c',
  'similarity.c',
)
