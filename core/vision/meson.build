subdir('image')
subdir('nms')
