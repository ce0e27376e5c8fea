library_sources += files(
  'registry.c',
  'support.c',
)

subdir('elementwise')
subdir('index')
subdir('move')
subdir('random')
subdir('reduce')
subdir('shape')
subdir('quant')
subdir('signal')
