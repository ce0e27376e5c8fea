library_sources += files(
  'causal_conv.c',
  'conv.c',
  'conv_transpose.c',
  'deform_conv.c',
  'global_pool.c',
  'max_unpool.c',
  'pool.c',
  'window.c',
)
