library_sources += files(
  'convert.c',
  'image.c',
  'isa.c',
  'pool.c',
  'product.c',
  'tasks.c',
  'weights.c',
)
