subdir('draw')
subdir('image')
subdir('nms')
subdir('heads')
subdir('task')
subdir('chain')
subdir('track')
if not is_wasm
  subdir('page')
subdir('recipe')
endif
