library_sources += files(
  'blender.c',
  'grid.c',
  'non_max_suppression.c',
  'resize.c',
  'resize_run.c',
  'resize_table.c',
  'roi.c',
)
