library_sources += files(
  'channel_norm.c',
  'layer_norm.c',
  'plain_norm.c',
  'softmax.c',
)
