cli_sources += files('command.c', 'images.c', 'outputs.c', 'stages.c', 'tensors.c', 'trace.c')
