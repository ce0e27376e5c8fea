library_sources += files(
  'draw.c',
  'dropout.c',
  'table.c',
)
