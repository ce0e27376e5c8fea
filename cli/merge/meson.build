cli_sources += files(
  'filter.c',
  'parts.c',
  'shards.c',
)
