subdir('draw')
subdir('image')
subdir('nms')
