cc.has_header('xxhash.h', required: true)
library_sources += files(
  'arena.c',
  'bytes.c',
  'error.c',
  'index.c',
  'map.c',
  'memory.c',
  'phrase.c',
  'recycler.c',
  'sort.c',
  'suggest.c',
  'utf8.c',
  'version.c',
)
