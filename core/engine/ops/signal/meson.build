library_sources += files(
  'fft.c',
  'fourier.c',
  'table.c',
  'weights.c',
)
