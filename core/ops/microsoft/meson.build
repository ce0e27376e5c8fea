library_sources += files(
  'attention.c',
  'fused.c',
  'layer_norm.c',
  'table.c',
)
