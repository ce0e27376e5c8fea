library_sources += files(
  'attention.c',
  'rotary_embedding.c',
  'scores.c',
)
