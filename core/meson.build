subdir('base')
subdir('sys')
subdir('engine')
subdir('measure')
subdir('vision')
if not is_wasm
  subdir('pipeline')
  subdir('quantize')
endif
