library_sources += files(
  'tensors.c',
)
