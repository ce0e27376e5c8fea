library_sources += files(
  'from_tensor.c',
  'image.c',
  'pixels.c',
  'placement.c',
  'resize.c',
  'sizes.c',
  'source.c',
  'taps.c',
  'tensor_view.c',
  'to_tensor.c',
  'warp.c',
)

row_kernel_builds = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  row_kernel_builds += {'avx2': ['-mavx2']}
endif
foreach isa, flags : row_kernel_builds
  library_parts += static_library(
    'pixel_rows_' + isa,
    'rows.c',
    # -O3 brings the vectoriser, which clamps floats only if it may ignore their exceptions.
    c_args: flags + ['-O3', '-fno-trapping-math', '-DSN_ROW_KERNELS=sn_row_kernels_' + isa],
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
