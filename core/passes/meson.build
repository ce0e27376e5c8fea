library_sources += files(
  'attention.c',
  'concat.c',
  'fold.c',
  'formulas.c',
  'optimise.c',
  'patterns.c',
  'products.c',
  'quantised.c',
  'quantised_products.c',
  'rewrite.c',
  'specialise.c',
  'widen.c',
)
