library_sources += files(
  'cell.c',
  'escape.c',
  'html.c',
  'json.c',
  'junit.c',
  'report.c',
  'text.c',
)
