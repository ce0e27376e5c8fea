library_sources += files(
  'candidates.c',
  'nms.c',
  'overlap.c',
  'problem.c',
  'suppress.c',
  'tree.c',
)
