cli_sources += files(
  'drawing.c',
  'identity.c',
  'pictures.c',
  'plan.c',
  'raw.c',
  'resume.c',
  'sink.c',
  'station.c',
  'targets.c',
  'tensors.c',
)
