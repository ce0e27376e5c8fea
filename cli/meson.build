cli_sources = files(
  'command.c',
  'common/engine.c',
  'common/job.c',
  'terminal/print.c',
  'options/completions.c',
  'options/help.c',
  'options/man_page.c',
  'options/options.c',
  'options/table.c',
  'options/values.c',
  'terminal/progress.c',
)

cli_sources += files(
  'commands/bench.c',
  'commands/check.c',
  'commands/info.c',
  'commands/nms.c',
  'commands/ops.c',
)

# What several commands share, and then what one command needs beyond its own file.
foreach folder : ['feed', 'gates']
  subdir(folder)
endforeach
foreach folder : ['agents', 'bench', 'diff', 'eval', 'merge', 'nms', 'run']
  subdir(folder)
endforeach

cli_dependencies = [sennet_dep, dependency('jansson')]
