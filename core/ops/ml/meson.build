library_sources += files(
  'features.c',
  'label_encoder.c',
  'table.c',
  'tree_ensemble.c',
)
