library_sources += files(
  'draft.c',
  'edits.c',
  'inline.c',
  'messages.c',
  'opset.c',
  'serialize.c',
  'shrink.c',
  'widen.c',
)
