library_sources += files(
  'categories.c',
  'coco.c',
  'csv.c',
  'json.c',
  'mask.c',
  'matrix.c',
  'megadetector.c',
  'mirror.c',
  'numbers.c',
  'parse.c',
  'reader.c',
  'text.c',
  'writer.c',
  'yolo.c',
)
library_dependencies += [dependency('jansson'), dependency('zlib')]
