library_sources += files(
  'cell.c',
  'escape.c',
  'html.c',
  'json.c',
  'junit.c',
  'markdown.c',
  'profile.c',
  'report.c',
  'text.c',
)
