library_sources += files(
  'compose.c',
  'doubles.c',
  'expect.c',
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
subdir('window')
subdir('matrix')
subdir('norm')
subdir('sample')
subdir('recurrent')
subdir('loss')
subdir('attention')
subdir('microsoft')
subdir('container')
subdir('control')
subdir('ml')
subdir('text')
