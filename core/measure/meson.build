subdir('compare')
subdir('metrics')
if not is_wasm
  subdir('evaluation')
endif
