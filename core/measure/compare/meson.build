library_sources += files(
  'boxes.c',
  'ports.c',
  'results.c',
  'tensors.c',
)
