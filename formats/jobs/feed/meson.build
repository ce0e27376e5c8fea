library_sources += files('feed.c', 'fill.c', 'line.c', 'shapes.c', 'state.c', 'stepper.c', 'values.c')
