library_sources += files(
  'activation.c',
  'arithmetic.c',
  'binary.c',
  'cast.c',
  'clip.c',
  'gated.c',
  'logic.c',
  'unary.c',
  'where.c',
)
