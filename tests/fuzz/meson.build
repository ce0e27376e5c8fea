fuzz_sources = files('models.c', 'targets.c')
foreach name : ['replay', 'starve']
  unit_tests += executable(
    name,
    name + '.c',
    fuzz_sources,
    dependencies: sennet_dep,
    include_directories: internal_includes,
    build_by_default: false,
  )
endforeach

if cc.get_id() == 'clang'
  executable(
    'fuzzer',
    'fuzzer.c',
    fuzz_sources,
    dependencies: sennet_dep,
    include_directories: internal_includes,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
