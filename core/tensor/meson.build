library_sources += files(
  'handle.c',
  'tensor.c',
  'type.c',
)
