library_sources += files('engine.c', 'execute.c', 'inspect.c', 'nested.c', 'parts.c', 'placement.c',
                         'plan.c', 'worker.c', )
