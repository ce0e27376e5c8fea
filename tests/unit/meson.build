# Each test_NAME.c is a program. They are built by `ninja unit-tests` and by `meson test`.
unit_test_names = ['base', 'differential', 'files', 'names']
# The rest show nothing new on Windows, or need POSIX.
if not is_windows
  unit_test_names += [
    'codec',
    'convert',
    'draw',
    'embedding',
    'engine_parts',
    'image',
    'nms',
    'quota',
    'replanning',
    'task_results',
    'writer',
  ]
endif

# With SIMDe, the AVX-512 kernels are tested without AVX-512. Optimising them would take minutes.
emulated_kernels = []
is_plain_build = get_option('b_sanitize') == 'none' and not meson.is_cross_build()
if is_plain_build and host_machine.cpu_family() == 'x86_64' and cc.has_header('simde/x86/avx512.h')
  emulated_kernels += static_library(
    'kernels_emulated_avx512',
    kernel_sources,
    byte_depthwise_source,
    avx512_sources,
    'kernels/emulated_vnni.c',
    c_args: vector_flags['avx2'] + [
      '-DSN_SIMD_HEADER="tests/unit/kernels/emulated_avx512.h"',
      '-DSN_NO_INLINE',
      '-DSN_NO_UNROLL',
      '-Wno-psabi',
    ],
    override_options: ['optimization=0', 'b_coverage=false'],
    include_directories: internal_includes,
    build_by_default: false,
  )
endif

unit_test_harness = static_library(
  'harness',
  'harness.c',
  'random_graph/layers.c',
  'random_graph/moving_layers.c',
  'random_graph/quantized_layers.c',
  'random_graph/random_graph.c',
  'random_graph/spatial_layers.c',
  include_directories: internal_includes,
  build_by_default: false,
)

kernel_tests = executable(
  'test_kernels',
  'kernels/elementwise.c',
  'kernels/gemm.c',
  'kernels/main.c',
  'kernels/operands.c',
  'kernels/reduce.c',
  'kernels/sparse.c',
  'kernels/trial.c',
  'kernels/window.c',
  'kernels/winograd.c',
  c_args: emulated_kernels.length() > 0 ? ['-DSN_EMULATES_AVX512'] : [],
  link_with: [unit_test_harness, emulated_kernels],
  dependencies: sennet_dep,
  include_directories: internal_includes,
  build_by_default: false,
)
unit_tests = []
if not is_windows
  test('kernels', kernel_tests, protocol: 'tap', timeout: 600)
  unit_tests += kernel_tests
endif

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
