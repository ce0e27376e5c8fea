library_sources += files(
  'clock.c',
  'environment.c',
  'letters.c',
  'library.c',
  'machine.c',
  'mapping.c',
  'path.c',
  'threads.c',
)

if is_wasm
  library_sources += files('web.c')
  subdir_done()
endif

library_sources += files('files.c', 'folder.c', 'process.c', 'signals.c', 'streams.c', 'terminal.c')
if host_machine.system() == 'darwin'
  library_sources += files('macos/files.c', 'macos/library.c', 'macos/machine.c')
else
  library_sources += files('linux/files.c', 'linux/library.c', 'linux/machine.c', 'linux/quota.c')
endif
