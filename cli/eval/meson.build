cli_sources += files('answers.c')
