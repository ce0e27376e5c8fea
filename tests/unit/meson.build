# Each test_NAME.c is a program. They are built by `ninja unit-tests` and by `meson test`.
unit_test_names = [
  'base',
  'codec',
  'draw',
  'image',
  'int8',
  'nms',
  'convert',
  'differential',
  'embedding',
  'task_results',
]

unit_test_harness = static_library(
  'harness',
  'harness.c',
  'random_graph/layers.c',
  'random_graph/moving_layers.c',
  'random_graph/random_graph.c',
  'random_graph/spatial_layers.c',
  include_directories: internal_includes,
  build_by_default: false,
)
unit_tests = []
foreach name : unit_test_names
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: unit_test_harness,
    dependencies: sennet_dep,
    include_directories: internal_includes,
    build_by_default: false,
  )
  test(name, program, protocol: 'tap', timeout: 600, workdir: meson.project_source_root())
  unit_tests += program
endforeach
