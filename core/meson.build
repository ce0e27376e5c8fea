public_headers += files('sennet.h')

subdir('base')
subdir('sys')
subdir('tensor')
subdir('graph')
subdir('ops')
