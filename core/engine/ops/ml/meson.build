library_sources += files(
  'features.c',
  'label_encoder.c',
  'linear.c',
  'maps.c',
  'scaling.c',
  'scores.c',
  'svm.c',
  'table.c',
  'tree_ensemble.c',
  'voting_trees.c',
)
