library_sources += files('embeddings.c')
