library_sources += files(
  'catalogue.c',
  'model.c',
  'policy.c',
  'signature.c',
)
if not is_wasm
  library_sources += files('image_decoder.c')
endif
