library_sources += files(
  'normalize.c',
  'strings.c',
  'tf_idf.c',
)

pcre2 = dependency('libpcre2-8', required: get_option('auto_features'))
if pcre2.found()
  library_sources += files('regex.c', 'tokenizer.c')
  library_dependencies += declare_dependency(dependencies: pcre2, compile_args: '-DSN_HAVE_PCRE2')
endif
