cli_sources += files('answer.c', 'problem.c')
