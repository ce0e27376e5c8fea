library_sources += files(
  'metadata.c',
  'policy.c',
  'processor.c',
  'processor_classes.c',
  'processor_padding.c',
  'processor_resizes.c',
  'processor_sizes.c',
  'recipe_file.c',
  'side_files.c',
  'sources.c',
  'stages.c',
  'timm.c',
)
