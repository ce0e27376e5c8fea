library_sources += files(
  'candidates.c',
  'nms.c',
  'overlap.c',
  'suppress.c',
  'tree.c',
)
