library_sources += files(
  'bmp.c',
  'byte_buffer.c',
  'codec.c',
  'color/profile.c',
  'color/srgb.c',
  'frames.c',
  'jpeg.c',
  'jpeg_tail.c',
  'jpeg_write.c',
  'multi_picture.c',
  'pages.c',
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

# So are these. They are a part of their own, so that their flags reach no other source.
part_sources = files('identify.c')
part_flags = []
part_headers = []

heif = dependency('libheif', version: '>=1.13', required: opened_later)
if heif.found()
  part_sources += files('heif/boxes.c', 'heif/heif.c')
  part_flags += '-DSN_HAVE_HEIF'
endif

jxl = dependency('libjxl', version: '>=0.7', required: opened_later)
if jxl.found()
  # Until 1.0, each minor version has its own file name.
  numbers = jxl.version().split('.')
  part_sources += files('jxl.c')
  part_flags += ['-DSN_HAVE_JXL', '-DSN_JXL_VERSION="@0@.@1@"'.format(numbers[0], numbers[1])]
endif

if cc.has_header('gif_lib.h', required: opened_later)
  part_sources += files('gif.c')
  part_flags += '-DSN_HAVE_GIF'
endif

lcms = dependency('lcms2', required: opened_later)
part_sources += files(lcms.found() ? 'color/lcms.c' : 'color/absent.c')

chafa = dependency('chafa', version: '>=1.8', required: opened_later, include_type: 'system')
part_sources += files(chafa.found() ? 'chafa.c' : 'screen_absent.c')

foreach found : [heif, jxl, lcms, chafa]
  part_headers += found.partial_dependency(compile_args: true)
endforeach
library_parts += static_library(
  'image_libraries',
  part_sources,
  c_args: part_flags,
  dependencies: [library_dependencies, part_headers],
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
)

subdir('font')
