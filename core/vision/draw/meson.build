library_sources += files(
  'builtin_font.c',
  'effects.c',
  'figures.c',
  'label.c',
  'result.c',
  'shapes.c',
)
