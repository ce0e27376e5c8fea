subdir('draw')
subdir('image')
subdir('nms')
subdir('heads')
subdir('task')
subdir('chain')
if not is_wasm
  subdir('recipe')
endif
