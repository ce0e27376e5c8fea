cli_sources += files(
  'gate.c',
  'marks.c',
)
