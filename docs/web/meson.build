# The example page, with its WebAssembly inside sennet.js.
executable(
  'sennet',
  'bindings.c',
  dependencies: sennet_dep,
  link_args: [
    '--no-entry',
    '-sMODULARIZE=1',
    '-sEXPORT_NAME=createSennet',
    '-sEXPORTED_FUNCTIONS=_malloc,_free',
    '-sEXPORTED_RUNTIME_METHODS=UTF8ToString',
  ],
)

foreach file : ['index.html', 'page.js', 'detector.js', '../example/model.onnx', '../example/scenes/lake.jpg']
  import('fs').copyfile(file)
endforeach
