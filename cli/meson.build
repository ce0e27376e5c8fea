# The program includes the library's public headers only.
cli_sources = files(
  'command.c',
  'common/files.c',
  'common/print.c',
  'common/suggest.c',
  'options/help.c',
  'options/options.c',
  'options/table.c',
  'options/values.c',
)
cli_dependencies = [sennet_dep]

cli_sources += files('commands/nms.c', 'nms/answer.c', 'nms/problem.c')
cli_dependencies += dependency('jansson')

cli_sources += files('commands/check.c', 'commands/ops.c')
subdir('gates')
