int8_kernel_sources = files('convert.c', 'depthwise_line.c', 'gemm.c', 'table.c', 'window.c', 'winograd.c')

# Each table needs its float table's instructions, and these.
dot_product_flags = {'avx512': ['-mavx512vnni'], 'neon': ['-march=armv8.2-a+dotprod']}

foreach isa, flags : instruction_sets
  library_parts += static_library(
    'int8_kernels_' + isa,
    int8_kernel_sources,
    c_args: flags + dot_product_flags.get(isa, []) + [
      '-ffp-contract=off',
      '-DSN_SIMD_HEADER="core/kernels/simd/@0@.h"'.format(isa),
      '-DSN_INT8_HEADER="core/kernels/int8/simd/@0@.h"'.format(isa),
      '-DSN_INT8_NAME="@0@"'.format(isa),
    ],
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
