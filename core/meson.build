public_headers += files('sennet.h')
public_headers += files('sennet_compare.h', 'sennet_metrics.h')
public_headers += files('sennet_task.h')
public_headers += files('sennet_draw.h', 'sennet_image.h', 'sennet_nms.h')

subdir('base')
subdir('sys')
subdir('engine')
subdir('measure')
subdir('vision')
if not is_wasm
  subdir('pipeline')
endif
