library_dependencies += dependency('minizip')
library_sources += files(
  'file.c',
  'npy_read.c',
  'npy_write.c',
  'npz.c',
  'pb.c',
  'pb_maps.c',
)
