cli_sources += files(
  'answers.c',
  'expect.c',
  'gate.c',
  'layers.c',
  'marks.c',
  'pair.c',
  'profile.c',
  'tally.c',
  'timing.c',
)
