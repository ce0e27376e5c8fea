cli_sources += files(
  'choices.c',
  'destination.c',
  'document.c',
  'generations.c',
  'history.c',
  'journal.c',
  'layout.c',
  'state.c',
  'takeover.c',
  'version1.c',
)
