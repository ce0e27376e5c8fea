library_sources += files(
  'arena.c',
  'error.c',
  'map.c',
  'memory.c',
  'version.c',
)
