library_sources += files('layout.c', 'one_line.c', 'page.c', 'quad.c')
