cli_sources += files(
  'choices.c',
  'document.c',
  'guard.c',
  'journal.c',
  'state.c',
)
