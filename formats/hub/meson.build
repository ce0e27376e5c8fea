library_sources += files(
  'cache.c',
  'client.c',
  'config.c',
  'download.c',
  'finder.c',
  'folder.c',
  'listing.c',
  'name.c',
  'reply.c',
  'repository.c',
  'url.c',
)

# These are opened on first need, so only their headers are used here.
curl = dependency('libcurl', version: '>=7.66', required: opened_later)
nettle = dependency('nettle', version: ['>=3.6', '<4'], required: opened_later)
if curl.found() and nettle.found()
  library_parts += static_library(
    'downloads',
    'hash.c',
    'http.c',
    dependencies: [
      curl.partial_dependency(compile_args: true),
      nettle.partial_dependency(compile_args: true),
    ],
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
else
  library_sources += files('absent.c')
endif
