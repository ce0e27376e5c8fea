library_sources += files(
  'catalogue.c',
  'model.c',
  'signature.c',
)
