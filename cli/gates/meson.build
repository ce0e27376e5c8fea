cli_sources += files('expect.c', 'gate.c', 'marks.c', 'stored.c')
