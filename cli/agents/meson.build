cli_sources += files(
  'choose.c',
  'defaults.c',
  'describe.c',
  'line.c',
  'state.c',
  'steps.c',
)
