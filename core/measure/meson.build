subdir('compare')
subdir('metrics')
subdir('speed')
if not is_wasm
  subdir('diff')
  subdir('evaluation')
endif
