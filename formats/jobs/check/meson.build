library_sources += files(
  'check.c',
  'find.c',
)
library_dependencies += dependency('jansson')
