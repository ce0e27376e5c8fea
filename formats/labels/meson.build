library_sources += files(
  'built_in.c',
  'escapes.c',
  'from_json.c',
  'from_lines.c',
  'from_pbtxt.c',
  'from_table.c',
  'from_yaml.c',
  'imagenet.c',
  'labels.c',
  'lines.c',
  'python.c',
)
library_dependencies += [dependency('jansson'), dependency('yaml-0.1')]
