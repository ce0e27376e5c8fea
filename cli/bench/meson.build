cli_sources += files('profile.c', 'timing.c')
