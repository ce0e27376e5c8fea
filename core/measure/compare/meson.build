library_sources += files(
  'boxes.c',
  'case.c',
  'ports.c',
  'results.c',
  'tensors.c',
)
