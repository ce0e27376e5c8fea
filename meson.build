project(
  'sennet',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=2', 'debug=false'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DSN_VERSION="@0@"'.format(meson.project_version()),
  # Plain code must round alike on every CPU; kernels ask for fused multiply-adds by name.
  '-ffp-contract=off',
  '-fno-math-errno',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  language: 'c',
)

# Internal headers are included by their path from here, public ones by their bare name.
public_includes = include_directories('core', 'formats')
internal_includes = [include_directories('.'), public_includes]

# Each folder adds to these.
library_sources = []
library_parts = []
library_dependencies = [dependency('threads'), cc.find_library('m', required: false)]
public_headers = []

subdir('core')
subdir('formats')

libsennet = static_library(
  'sennet',
  library_sources,
  link_whole: library_parts,
  dependencies: library_dependencies,
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
)
sennet_dep = declare_dependency(
  link_with: libsennet,
  dependencies: library_dependencies,
  include_directories: public_includes,
)

subdir('cli')
# Defined here, so that it lands at the top of the build folder.
sennet_program = executable(
  'sennet',
  'cli/main.c',
  cli_sources,
  dependencies: cli_dependencies,
  install: true,
)

subdir('tests')
