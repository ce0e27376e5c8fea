library_sources += files(
  'bmp.c',
  'byte_buffer.c',
  'codec.c',
  'frames.c',
  'identify.c',
  'jpeg.c',
  'jpeg_tail.c',
  'multi_picture.c',
  'png.c',
  'pnm.c',
  'read.c',
  'save.c',
  'transparency.c',
)
library_dependencies += [dependency('libjpeg'), dependency('libpng'), dependency('libexif')]

optional = get_option('auto_features')

webp = [dependency('libwebp', required: optional), dependency('libwebpdemux', required: optional)]
if webp[0].found() and webp[1].found()
  library_sources += files('webp.c')
  library_dependencies += [webp, declare_dependency(compile_args: '-DSN_HAVE_WEBP')]
endif

# This one is opened on first need, so only its headers are used here.
tiff = dependency('libtiff-4', version: '>=4.5', required: opened_later)
if tiff.found()
  library_sources += files('tiff/convert.c', 'tiff/file.c', 'tiff/layout.c', 'tiff/tiff.c')
  library_dependencies += [
    tiff.partial_dependency(compile_args: true),
    dependency('zlib'),
    declare_dependency(compile_args: '-DSN_HAVE_TIFF'),
  ]
endif

subdir('font')
