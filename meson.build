project(
  'sennet',
  'c',
  version: '0.2.0',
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

is_wasm = host_machine.system() == 'emscripten'
is_windows = host_machine.system() == 'windows'
is_static_only = get_option('default_library') == 'static'
is_fully_static = is_static_only and get_option('prefer_static')

# Whether to look for the libraries that are opened on first need, which a static program cannot do.
opened_later = get_option('auto_features')
if is_fully_static or is_wasm
  opened_later = opened_later.require(false, error_message: 'a static build cannot open libraries')
  add_project_arguments('-DSN_STATIC_BUILD', language: 'c')
endif

# Internal headers are included by their path from here, public ones by their bare name.
public_includes = include_directories('core/include')
internal_includes = [include_directories('.'), public_includes]

# Each folder adds to these.
library_sources = []
library_parts = []
program_resources = []
library_dependencies = [cc.find_library('m', required: false, static: false)]

if is_wasm
  # No package has protobuf-c for WebAssembly, so the cross file says where its source is.
  protobuf_c = meson.get_external_property('protobuf_c_source')
  library_sources += files(protobuf_c / 'protobuf-c/protobuf-c.c')
  meson.override_dependency('libprotobuf-c', declare_dependency(compile_args: '-I' + protobuf_c))
elif not is_windows
  library_dependencies += dependency('threads')
endif

subdir('core')
if is_wasm
  # A page decodes its own pictures, so models are the only files to read.
  foreach folder : ['load', 'onnx', 'barracuda', 'text']
    subdir('formats' / folder)
  endforeach
else
  subdir('formats')
endif

library_options = {
  'link_whole': library_parts,
  'dependencies': library_dependencies,
  'include_directories': internal_includes,
  'gnu_symbol_visibility': 'hidden',
  'install': not meson.is_subproject(),
}
if is_static_only
  libsennet = static_library('sennet', library_sources, kwargs: library_options)
  libsennet_static = libsennet
else
  libsennet = both_libraries(
    'sennet',
    library_sources,
    version: meson.project_version(),
    kwargs: library_options,
  )
  libsennet_static = libsennet.get_static_lib()
endif

# Static, so that the program starts sooner and works wherever it is copied.
sennet_dep = declare_dependency(
  link_with: libsennet_static,
  dependencies: library_dependencies,
  include_directories: public_includes,
)
meson.override_dependency('sennet', sennet_dep)
if meson.is_subproject()
  subdir_done()
endif

install_subdir('core/include', install_dir: get_option('includedir'), strip_directory: true)
# Given the library itself, this would also require the libraries that it opens on first need.
import('pkgconfig').generate(
  name: 'sennet',
  description: 'Runs ONNX models on the CPU',
  libraries: ['-L${libdir}', '-lsennet'],
  libraries_private: library_dependencies,
)

if is_wasm
  subdir('docs/web')
  subdir_done()
endif

subdir('cli')
# Defined here, so that it lands at the top of the build folder.
sennet_program = executable(
  'sennet',
  'cli/main.c',
  cli_sources,
  program_resources,
  dependencies: sennet_dep,
  link_args: is_fully_static ? ['-static'] : [],
  install: true,
)

# The program prints its own man page and completions, from its table of options.
if meson.can_run_host_binaries()
  # Debian's zsh looks in a different folder under /usr than under other prefixes.
  zsh_folder = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
  foreach topic, place : {
    'man': ['sennet.1', get_option('mandir') / 'man1'],
    'bash': ['sennet.bash', get_option('datadir') / 'bash-completion/completions'],
    'zsh': ['_sennet', get_option('datadir') / 'zsh' / zsh_folder],
  }
    custom_target(
      command: [sennet_program, 'help', topic],
      capture: true,
      output: place[0],
      install: true,
      install_dir: place[1],
    )
  endforeach
endif

subdir('tests')
