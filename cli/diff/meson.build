cli_sources += files('layers.c', 'pair.c', 'tally.c')
