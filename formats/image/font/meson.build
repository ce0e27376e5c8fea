# These are opened on first need, so only their headers are used here.
font_headers = []
foreach name : ['freetype2', 'fontconfig', 'harfbuzz']
  found = dependency(name, required: opened_later, include_type: 'system')
  if found.found()
    font_headers += found.partial_dependency(compile_args: true)
  endif
endforeach

if font_headers.length() == 3
  library_parts += static_library(
    'font',
    'faces.c',
    'font.c',
    'libraries.c',
    'runs.c',
    dependencies: font_headers,
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
else
  library_sources += files('builtin_only.c')
endif
