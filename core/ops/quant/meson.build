library_sources += files(
  'linear.c',
  'operand.c',
  'product.c',
  'table.c',
  'weights.c',
  'wrapped.c',
)
