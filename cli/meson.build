cli_sources = files(
  'command.c',
  'common/engine.c',
  'common/files.c',
  'common/phrase.c',
  'common/sources.c',
  'common/walk.c',
  'options/completions.c',
  'options/help.c',
  'options/man_page.c',
  'options/options.c',
  'options/table.c',
  'options/values.c',
  'terminal/print.c',
)

cli_sources += files(
  'commands/bench.c',
  'commands/check.c',
  'commands/diff.c',
  'commands/eval.c',
  'commands/info.c',
  'commands/merge.c',
  'commands/nms.c',
  'commands/ops.c',
  'commands/run.c',
)

# What several commands share, and then what one command needs beyond its own file.
foreach folder : ['feed', 'gates', 'pipeline', 'results']
  subdir(folder)
endforeach
foreach folder : ['agents', 'bench', 'diff', 'eval', 'merge', 'nms', 'run']
  subdir(folder)
endforeach

cli_dependencies = [sennet_dep, dependency('jansson')]
