public_headers += files('sennet.h')
public_headers += files('sennet_task.h')
public_headers += files('sennet_image.h', 'sennet_nms.h')

subdir('base')
subdir('sys')
subdir('tensor')
subdir('graph')
subdir('ops')
