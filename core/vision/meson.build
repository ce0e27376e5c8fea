subdir('draw')
subdir('image')
subdir('nms')
subdir('heads')
subdir('task')
subdir('chain')
subdir('page')
subdir('track')
if not is_wasm
  subdir('recipe')
endif
