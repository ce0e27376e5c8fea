cli_sources += files('feed.c', 'shapes.c', 'values.c')
