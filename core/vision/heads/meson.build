library_sources += files(
  'blazeface.c',
  'boxes_scores.c',
  'classify.c',
  'ctc.c',
  'db.c',
  'dense.c',
  'detr.c',
  'end2end.c',
  'fastestdet.c',
  'heads.c',
  'image.c',
  'keypoints.c',
  'nanodet.c',
  'nms.c',
  'pairs.c',
  'rows.c',
  'rtdetr.c',
  'semantic.c',
  'yolo.c',
  'yolov5.c',
  'yolov8.c',
  'yolox.c',
  'yunet.c',
)

# FriBidi is opened on first need, so only its header is used here.
fribidi = dependency('fribidi', required: opened_later, include_type: 'system')
library_parts += static_library(
  'reading_order',
  'reading_order.c',
  c_args: fribidi.found() ? ['-DSN_WITH_FRIBIDI'] : [],
  dependencies: fribidi.partial_dependency(compile_args: true),
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
)
