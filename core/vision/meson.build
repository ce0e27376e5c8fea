subdir('draw')
subdir('image')
subdir('nms')
subdir('heads')
subdir('task')
if not is_wasm
  subdir('recipe')
endif
