library_sources += files(
  'activations.c',
  'file.c',
  'layers.c',
  'model.c',
  'spatial.c',
)
