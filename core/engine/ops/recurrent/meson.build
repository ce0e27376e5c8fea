library_sources += files(
  'cell.c',
  'recurrent.c',
  'walk.c',
)
