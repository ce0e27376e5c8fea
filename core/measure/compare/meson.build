library_sources += files(
  'boxes.c',
  'results.c',
  'tensors.c',
)
