# The program includes the library's public headers only.
cli_sources = files(
  'command.c',
  'common/engine.c',
  'common/feed.c',
  'common/feed_shapes.c',
  'common/feed_values.c',
  'common/files.c',
  'common/phrase.c',
  'common/print.c',
  'common/sources.c',
  'common/suggest.c',
  'common/walk.c',
  'options/completions.c',
  'options/help.c',
  'options/man_page.c',
  'options/options.c',
  'options/table.c',
  'options/values.c',
)
cli_dependencies = [sennet_dep]

cli_sources += files('commands/nms.c', 'nms/answer.c', 'nms/problem.c')
cli_dependencies += dependency('jansson')

cli_sources += files(
  'commands/bench.c',
  'commands/check.c',
  'commands/diff.c',
  'commands/eval.c',
  'commands/info.c',
  'commands/merge.c',
  'commands/ops.c',
  'commands/run.c',
)
subdir('gates')
subdir('results')
subdir('pipeline')
subdir('run')
subdir('merge')
subdir('agents')
