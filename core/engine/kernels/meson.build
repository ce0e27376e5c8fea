# These sources are built once for each instruction set that the target may have.
kernel_sources = files(
  'depthwise.c',
  'f32/gemm.c',
  'f32/gemm_dot.c',
  'f32/normalize.c',
  'f32/pack.c',
  'f32/reduce.c',
  'f32/winograd.c',
  'fused.c',
  'grid_sample.c',
  'int8/lookup.c',
  'int8/winograd.c',
  'operands.c',
  'pool.c',
  'table.c',
  'term.c',
  'transpose.c',
)
avx2_sources = files(
  'f32/gemm_fip_avx2.c',
  'f32/gemm_sparse_avx2.c',
  'fused_avx2.c',
  'int8/gemm_avx2.c',
  'int8/gemm_avx2_row.c',
)
byte_depthwise_source = files('int8/depthwise.c')
depthwise_pair_source = files('depthwise_pair_avx512.c')
fip_source = files('f32/gemm_fip_avx512.c')
avx512_sources = [depthwise_pair_source, fip_source, files('f32/winograd_small_avx512.c')]

# Each build names its header in simd/, the flags that it needs besides that header's, and its
# sources. core/engine/cpu/target.c says when each is used.
avx512_flags = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma']
vector_flags = {
  'portable': [],
  'avx2': ['-mavx2', '-mfma'],
  'avx512': avx512_flags,
  'avx512wide': avx512_flags,
  'avx512vbmi': [avx512_flags, '-mavx512vbmi', '-mavx512vnni'],
  'avx512bf16': [avx512_flags, '-mavx512bf16'],
  'neon': [],
}
kernel_builds = {
  'portable': ['portable', [], [kernel_sources, 'int8/gemm_portable.c', 'bf16/gemm_portable.c']],
}
if host_machine.cpu_family() == 'x86_64'
  kernel_builds += {
    'avx2': ['avx2', [], [kernel_sources, avx2_sources]],
    'avxvnni': ['avx2', ['-mavxvnni'], 'int8/gemm_avxvnni.c'],
    'avx512': ['avx512', [], [kernel_sources, avx512_sources]],
    'avx512wide': ['avx512wide', [], fip_source],
    'avx512vnni': ['avx512', ['-mavx512vnni'], 'int8/gemm_avx512vnni.c'],
    'avx512vbmi': ['avx512vbmi', [], ['int8/lookup.c', byte_depthwise_source]],
    'avx512bf16': [
      'avx512bf16',
      [],
      ['bf16/gemm_avx512.c', 'depthwise.c', depthwise_pair_source, 'fused.c', 'operands.c'],
    ],
  }
elif host_machine.cpu_family() == 'aarch64'
  # On macOS the features are added to those of Apple's processors, as zig has no -march for Arm.
  arm_flags = {}
  foreach feature : ['dotprod', 'i8mm', 'bf16']
    flags = ['-march=armv8.2-a+' + feature]
    if host_machine.system() == 'darwin'
      flags = ['-Xclang', '-target-feature', '-Xclang', '+' + feature]
    endif
    arm_flags += {feature: flags}
  endforeach
  kernel_builds += {
    'neon': ['neon', [], kernel_sources],
    'neon_dot': ['neon', arm_flags['dotprod'], 'int8/gemm_neon_dot.c'],
    'neon_i8mm': ['neon', arm_flags['i8mm'], 'int8/gemm_neon_i8mm.c'],
    'neon_bf16': ['neon', arm_flags['bf16'], 'bf16/gemm_neon.c'],
  }
endif

kernel_flags = []
# With a sanitizer's checks in every copy of a loop, one file would take minutes to compile.
if get_option('b_sanitize') != 'none'
  kernel_flags += '-DSN_NO_UNROLL'
endif

foreach name, build : kernel_builds
  header = '-DSN_SIMD_HEADER="core/engine/kernels/simd/@0@.h"'.format(build[0])
  library_parts += static_library(
    'kernels_' + name,
    build[2],
    c_args: [vector_flags[build[0]], build[1], kernel_flags, header],
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
