cli_sources += files(
  'document.c',
  'guard.c',
  'journal.c',
  'state.c',
)
