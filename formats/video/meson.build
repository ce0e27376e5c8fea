library_sources += files('length.c', 'names.c')

# These are opened on first need, so only their headers are used here. The versions are FFmpeg 5.1's.
ffmpeg_versions = {
  'libavformat': '59.27',
  'libavcodec': '59.37',
  'libavutil': '57.28',
  'libswscale': '6.7',
  'libswresample': '4.7',
}
ffmpeg_headers = []
foreach name, oldest : ffmpeg_versions
  found = dependency(name, version: '>=' + oldest, required: opened_later, include_type: 'system')
  if found.found()
    ffmpeg_headers += found.partial_dependency(compile_args: true)
  endif
endforeach

if ffmpeg_headers.length() == ffmpeg_versions.keys().length()
  library_parts += static_library(
    'video',
    'container.c',
    'convert.c',
    'libraries.c',
    'reader.c',
    'sound.c',
    'writer.c',
    dependencies: ffmpeg_headers,
    include_directories: internal_includes,
    gnu_symbol_visibility: 'hidden',
  )
else
  library_sources += files('absent.c')
endif
