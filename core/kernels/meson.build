# The same sources are built once for each instruction set that the target may have.
kernel_sources = files(
  'gemm.c',
  'pack.c',
  'reduce.c',
  'table.c',
  'term.c',
  'window.c',
  'winograd.c',
)

# With its default allocator, gcc shuffles a full set of registers inside the tiles' loops.
register_flags = cc.get_id() == 'gcc' ? ['-fira-algorithm=priority'] : []

instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma'],
  }
elif host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'neon': []}
endif

# With a sanitizer's checks in every copy of a loop, one file would take minutes to compile.
unroll_flags = get_option('b_sanitize') == 'none' ? [] : ['-DSN_NO_UNROLL']

foreach isa, flags : instruction_sets
  library_parts += static_library(
    'kernels_' + isa,
    kernel_sources,
    c_args: flags + register_flags + unroll_flags + ['-DSN_SIMD_HEADER="core/kernels/simd/@0@.h"'.format(isa)],
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

subdir('int8')
