library_sources += files(
  'attention.c',
  'flex_attention.c',
  'linear_attention.c',
  'rotary_embedding.c',
  'scores.c',
)
