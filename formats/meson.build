public_headers += files('sennet_load.h')
