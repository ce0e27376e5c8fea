library_sources += files(
  'results.c',
  'tensors.c',
)
