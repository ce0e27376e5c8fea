library_sources += files(
  'concat.c',
  'pad.c',
  'repeat.c',
  'slice.c',
  'timeline.c',
  'transpose.c',
  'trilu.c',
)
