library_sources += files(
  'draw.c',
  'dropout.c',
)
