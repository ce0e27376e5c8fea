library_sources += files(
  'features.c',
  'label_encoder.c',
  'linear.c',
  'maps.c',
  'scaling.c',
  'scores.c',
  'svm.c',
  'tree_ensemble.c',
  'voting_trees.c',
)
