foreach folder : ['tensor', 'graph', 'ops', 'passes', 'kernels', 'cpu', 'runtime']
  subdir(folder)
endforeach
