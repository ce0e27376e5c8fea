library_sources += files('escape.c')
if not is_wasm
  library_sources += files('csv.c', 'file.c', 'json_file.c', 'json_stream.c')
  # Debian calls yajl's archive libyajl_s.a, which its pkg-config file does not say.
  library_dependencies += [
    cc.find_library('csv', has_headers: 'csv.h'),
    is_fully_static ? cc.find_library('yajl_s') : dependency('yajl'),
  ]
endif
