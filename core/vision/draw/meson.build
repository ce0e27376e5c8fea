library_sources += files(
  'builtin_font.c',
  'effects.c',
  'figures.c',
  'label.c',
  'page.c',
  'result.c',
  'shapes.c',
)
