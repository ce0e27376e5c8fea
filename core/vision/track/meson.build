library_sources += files('assignment.c', 'motion.c', 'tracker.c')
