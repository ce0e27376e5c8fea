library_sources += files(
  'attribute.c',
  'builder.c',
  'call.c',
  'checksum.c',
  'graph.c',
  'model.c',
  'op.c',
  'store.c',
  'work.c',
)
