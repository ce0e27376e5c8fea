library_sources += files(
  'clock.c',
  'environment.c',
  'facts.c',
  'files.c',
  'letters.c',
  'libc.c',
  'library.c',
  'machine.c',
  'mapping.c',
  'moving.c',
  'path.c',
  'process.c',
  'signals.c',
  'streams.c',
  'terminal.c',
  'threads.c',
  'win32.c',
)

add_project_arguments(
  '-D_WIN32_WINNT=0x0A00',
  '-I' + meson.current_source_dir() / 'include',
  # gcc spills AVX registers with aligned moves, but cannot align Windows' stack beyond 16 bytes.
  '-Wa,-muse-unaligned-vector-move',
  language: 'c',
)
# The main thread gets the stack that it has on Linux.
add_project_link_arguments('-Wl,--stack,@0@'.format(8 * 1024 * 1024), language: 'c')

program_resources += import('windows').compile_resources(
  'program.rc',
  depend_files: 'program.manifest',
  include_directories: include_directories('.'),
)
