library_sources += files(
  'ledger.c',
  'owner_clearing.c',
  'owner_writing.c',
  'owner.c',
)
