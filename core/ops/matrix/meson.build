library_sources += files(
  'det.c',
  'einsum.c',
  'gemm.c',
  'mat_mul.c',
  'table.c',
)
