library_sources += files(
  'det.c',
  'einsum.c',
  'gemm.c',
  'grouped_mat_mul.c',
  'mat_mul.c',
)
