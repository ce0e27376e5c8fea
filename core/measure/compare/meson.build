library_sources += files(
  'boxes.c',
  'case.c',
  'drift.c',
  'ports.c',
  'results.c',
  'tensors.c',
)
