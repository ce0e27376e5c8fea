library_sources += files(
  'batching.c',
  'candidates.c',
  'grids.c',
  'inputs.c',
  'labels.c',
  'mask_runs.c',
  'outputs.c',
  'predictor.c',
  'result.c',
  'tables.c',
  'tile_pictures.c',
  'tiles.c',
)
