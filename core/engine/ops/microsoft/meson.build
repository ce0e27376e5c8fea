library_sources += files(
  'attention.c',
  'distances.c',
  'fused.c',
  'layer_norm.c',
)
