library_sources += files(
  'cell.c',
  'diff.c',
  'escape.c',
  'gate.c',
  'html.c',
  'json.c',
  'junit.c',
  'markdown.c',
  'profile.c',
  'report.c',
  'text.c',
)
