library_sources += files(
  'builtin_font.c',
  'figures.c',
  'label.c',
  'result.c',
  'shapes.c',
)
