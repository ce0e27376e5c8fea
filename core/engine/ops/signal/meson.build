library_sources += files(
  'fft.c',
  'fourier.c',
  'weights.c',
)
