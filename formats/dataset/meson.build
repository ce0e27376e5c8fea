library_sources += files(
  'coco.c',
  'coco_json.c',
  'csv.c',
  'dataset.c',
  'locate.c',
  'splits.c',
  'yolo.c',
  'yolo_yaml.c',
)
