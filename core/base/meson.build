library_sources += files(
  'arena.c',
  'error.c',
  'map.c',
  'memory.c',
  'utf8.c',
  'version.c',
)
