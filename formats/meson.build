public_headers += files('sennet_load.h')
public_headers += files('sennet_cases.h', 'sennet_report.h')
subdir('cases')
subdir('report')
public_headers += files('sennet_recipe.h')
public_headers += files('sennet_codec.h')

public_headers += files('sennet_text.h')
subdir('text')
