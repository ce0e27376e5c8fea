library_sources += files(
  'ledger.c',
  'names.c',
  'owner_clearing.c',
  'owner_writing.c',
  'owner.c',
  'runner.c',
  'stage.c',
)
