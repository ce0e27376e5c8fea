library_sources += files(
  'linear.c',
  'table.c',
)
