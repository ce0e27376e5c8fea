library_sources += files(
  'convert.c',
  'handle.c',
  'minifloat.c',
  'strided.c',
  'tensor.c',
  'type.c',
)
