unit_tests += executable(
  'step_images',
  'step_images.c',
  dependencies: sennet_dep,
  build_by_default: false,
)
