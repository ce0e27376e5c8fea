library_sources += files(
  'linear.c',
  'operand.c',
  'pack.c',
  'packed_blocks.c',
  'product.c',
  'weights.c',
  'wrapped.c',
)
