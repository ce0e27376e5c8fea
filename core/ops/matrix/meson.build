library_sources += files(
  'gemm.c',
  'mat_mul.c',
  'table.c',
)
