cli_sources += files(
  'intake.c',
  'pipeline.c',
  'progress.c',
  'signals.c',
)
