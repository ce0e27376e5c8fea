library_sources += files(
  'blur.c',
  'cases.c',
  'crops.c',
  'cutouts.c',
  'drawings.c',
  'found.c',
  'sinks.c',
  'sorted.c',
  'tensors.c',
  'texts.c',
)
