library_sources += files(
  'filter.c',
  'gather.c',
  'places.c',
  'scatter.c',
  'top_k.c',
  'unique.c',
)
