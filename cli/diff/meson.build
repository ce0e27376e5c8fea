cli_sources += files('command.c', 'layers.c', 'pair.c', 'tally.c')
