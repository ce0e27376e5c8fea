fuzz_targets = static_library(
  'fuzz_targets',
  'images.c',
  'models.c',
  'names.c',
  'scratch.c',
  'session.c',
  'targets.c',
  objects: sennet_program.extract_objects(cli_sources),
  dependencies: sennet_dep,
  include_directories: internal_includes,
  build_by_default: false,
)

foreach name : ['replay', 'starve']
  unit_tests += executable(
    name,
    name + '.c',
    link_with: fuzz_targets,
    dependencies: sennet_dep,
    include_directories: internal_includes,
    build_by_default: false,
  )
endforeach

if cc.get_id() == 'clang'
  fuzzer_flags = ['-fsanitize=fuzzer']
  foreach name : ['sn_signals_start', 'sn_signals_catch']
    fuzzer_flags += '-Wl,--wrap=@0@,--defsym=__wrap_@0@=fuzz_leave_signals_alone'.format(name)
  endforeach
  executable(
    'fuzzer',
    'fuzzer.c',
    'mutate.c',
    link_with: fuzz_targets,
    dependencies: [sennet_dep, dependency('zlib')],
    include_directories: internal_includes,
    link_args: fuzzer_flags,
    build_by_default: false,
  )
endif
