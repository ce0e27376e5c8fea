library_sources += files(
  'actions.c',
  'ledger.c',
  'names.c',
  'owner.c',
  'owner_claims.c',
  'owner_clearing.c',
  'owner_writing.c',
  'runner.c',
  'stage.c',
)
