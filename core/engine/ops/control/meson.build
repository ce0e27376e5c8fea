library_sources += files(
  'if.c',
  'loop.c',
  'scan.c',
  'sequence_map.c',
  'subgraph.c',
)
