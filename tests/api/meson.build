foreach name : ['batch_size', 'step_images']
  unit_tests += executable(name, name + '.c', dependencies: sennet_dep, build_by_default: false)
endforeach
