library_sources += files('attach.c', 'chain.c', 'crop.c', 'prompts.c')
