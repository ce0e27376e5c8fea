library_dependencies += dependency('libprotobuf-c')
library_sources += custom_target(
  'onnx.pb-c',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [find_program('protoc-c'), '-I@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
library_sources += files(
  'attributes.c',
  'external.c',
  'functions.c',
  'graphs.c',
  'maps.c',
  'model.c',
  'nodes.c',
  'operators.c',
  'order.c',
  'schemas.c',
  'scope.c',
  'tensor.c',
  'wire.c',
)
if not is_wasm
  library_sources += files('data_files.c')
  subdir('writer')
endif
