subdir('compare')
subdir('metrics')
subdir('speed')
if not is_wasm
  subdir('neighbours')
  subdir('diff')
  subdir('evaluation')
endif
