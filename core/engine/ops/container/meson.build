library_sources += files(
  'edit.c',
  'optional.c',
  'sequence.c',
  'split_and_join.c',
)
