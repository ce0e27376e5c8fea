library_sources += files(
  'resize.c',
  'resize_run.c',
  'resize_table.c',
  'table.c',
)
