# shellcheck shell=bash
# The libraries of the Windows build, cross-compiled from Debian's sources and kept in
# .cache/windows/. Source common.sh and foreign.sh first.
#
# Those that the program links are archives. Those that it opens on first need are DLLs, which
# import nothing but each other and Windows. Where a library's sources need no configuring, they
# are compiled directly, as its own build system would take longer than the compiler.

: "${root:?}"
windows_cache=$(realpath -m "$root/.cache/windows")
windows_cross_file=$windows_cache/cross.ini
windows_prefix=$windows_cache/prefix     # headers and archives
windows_runtime=$windows_cache/runtime   # what goes beside sennet.exe
windows_licences=$windows_cache/licences # of everything that is built here
mingw=x86_64-w64-mingw32

# By the names of Debian's source packages. Each comes after those that it needs.
windows_libraries=(
    zlib libpng1.6 libjpeg-turbo libwebp libexif jansson yajl libcsv libyaml protobuf-c pcre2
    libzstd xz-utils tiff expat freetype fontconfig
)
# These need no others, so they are built meanwhile: configuring a library keeps only one core busy.
standalone_libraries=(curl nettle harfbuzz fribidi lcms2 giflib)

# ---- Steps of the recipes, which run in the library's source folder.

# objects FLAGS SOURCE...: compiles into objects/.
objects() {
    local flags
    read -ra flags <<<"$1"
    shift
    mkdir -p objects
    # shellcheck disable=SC2016 # for the inner shell
    printf '%s\n' "$@" | xargs -P "$(nproc)" -I SOURCE \
        bash -c '"$@" -c "$0" -o "objects/${0//[.\/]/_}.o"' SOURCE \
        ${ccache:+"$ccache"} "$mingw-gcc-posix" -O2 -DNDEBUG -w "-I$windows_prefix/include" "${flags[@]}"
}

# archive NAME: puts the objects into libNAME.a.
archive() {
    rm -f "$windows_prefix/lib/lib$1.a"
    "$mingw-ar" rcs "$windows_prefix/lib/lib$1.a" objects/*.o
    rm -r objects
}

# dll FILE LINKER_ARGUMENT...
dll() {
    local file=$1
    shift
    "$mingw-gcc-posix" -shared -static -s -o "$windows_runtime/$file" "-L$windows_prefix/lib" "$@"
}

# dll_of_archive FILE ARCHIVE [LIBRARY]...: exports all of the archive, and none of the libraries.
dll_of_archive() {
    local file=$1 archive=$2
    shift 2
    mkdir members
    "$mingw-ar" x --output members "$archive"
    dll "$file" members/* -Wl,--export-all-symbols,--exclude-libs,ALL "$@"
}

# headers FOLDER FILE...
headers() {
    local folder=$windows_prefix/include/$1
    shift
    install -D -m 644 -t "$folder" "$@"
}

# describe NAME [LIBS [CFLAGS]]: writes NAME.pc, with the version of the source in $version.
describe() {
    printf '%s\n' "Name: $1" "Description: $1" "Version: $version" \
        "Libs: -L$windows_prefix/lib ${2:-}" "Cflags: ${3:-}" >"$windows_prefix/lib/pkgconfig/$1.pc"
}

# with_cmake FOLDER TARGET OPTION...: builds in out/.
with_cmake() {
    local folder=$1 target=$2
    shift 2
    cmake -S "$folder" -B out -G Ninja -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
        "-DCMAKE_C_COMPILER=$mingw-gcc-posix" "-DCMAKE_CXX_COMPILER=$mingw-g++-posix" \
        "-DCMAKE_RC_COMPILER=$mingw-windres" "-DCMAKE_C_COMPILER_LAUNCHER=$ccache" \
        "-DCMAKE_FIND_ROOT_PATH=$windows_prefix" -DCMAKE_{PREFIX_PATH,INSTALL_PREFIX}=/ \
        -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE,PACKAGE}=ONLY \
        -DCMAKE_BUILD_TYPE=Release "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG" -DBUILD_SHARED_LIBS=OFF "$@"
    ninja -C out "$target"
}

# with_meson TARGET OPTION...: builds in out/.
with_meson() {
    local target=$1
    shift
    meson setup out --cross-file "$windows_cross_file" --wrap-mode=nofallback \
        -Dauto_features=disabled -Ddefault_library=static -Doptimization=2 -Ddebug=false "$@"
    ninja -C out "$target"
}

# ---- Linked into the program.

build_zlib() {
    headers . zlib.h zconf.h
    objects "" ./*.c
    archive z
    describe zlib -lz
    headers minizip contrib/minizip/{ioapi,unzip,zip}.h
    objects "-DNOCRYPT -DNOUNCRYPT" contrib/minizip/{ioapi,unzip,zip}.c
    archive minizip
    describe minizip "-lminizip -lz" "-I$windows_prefix/include/minizip"
}

build_libpng1.6() {
    cp scripts/pnglibconf.h.prebuilt pnglibconf.h
    rm pngtest.c
    objects -DPNG_INTEL_SSE png*.c intel/*.c
    archive png
    headers . png.h pngconf.h pnglibconf.h
    describe libpng "-lpng -lz"
}

build_libjpeg-turbo() {
    with_cmake . jpeg-static -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON
    cp out/libjpeg.a "$windows_prefix/lib"
    headers . jpeglib.h jerror.h jmorecfg.h out/jconfig.h
    describe libjpeg -ljpeg
}

build_libwebp() {
    objects -I. src/{dec,demux,dsp,utils}/*.c
    # Only libtiff refers to the encoders, here and in libzstd, and sennet never calls on them.
    objects "-I. -O0" src/enc/*.c sharpyuv/*.c
    archive webp
    headers webp src/webp/*.h
    describe libwebp -lwebp
    describe libwebpdemux -lwebp
}

build_libexif() {
    echo '#define GETTEXT_PACKAGE "libexif"' >config.h
    echo '#include <stdint.h>' >libexif/_stdint.h
    objects -I. libexif/*.c libexif/*/*.c
    archive exif
    headers libexif libexif/*.h
    describe libexif -lexif
}

build_jansson() {
    with_cmake . jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
    cp out/lib/libjansson.a "$windows_prefix/lib"
    headers . out/include/*.h
    describe jansson -ljansson
}

build_yajl() {
    headers yajl src/api/*.h
    objects "" src/yajl{,_alloc,_buf,_encode,_lex,_parser}.c
    archive yajl
    describe yajl -lyajl
}

build_libcsv() {
    objects -I. libcsv.c
    archive csv
    headers . csv.h
}

build_libyaml() {
    local major minor patch
    IFS=. read -r major minor patch <<<"$version"
    printf '#define YAML_VERSION_%s\n' "MAJOR $major" "MINOR $minor" "PATCH $patch" \
        "STRING \"$version\"" >src/config.h
    objects "-Iinclude -Isrc -DHAVE_CONFIG_H" src/*.c
    archive yaml
    headers . include/yaml.h
    describe yaml-0.1 -lyaml
}

build_protobuf-c() {
    objects "" protobuf-c/protobuf-c.c
    archive protobuf-c
    headers protobuf-c protobuf-c/protobuf-c.h
    describe libprotobuf-c -lprotobuf-c
}

build_pcre2() {
    local sources
    cp src/config.h{.generic,}
    cp src/pcre2.h{.generic,}
    cp src/pcre2_chartables.c{.dist,}
    # The rest are programs, or parts that these include.
    mapfile -t sources <<<"$(printf '%s\n' src/pcre2_*.c |
        grep -vE 'dftables|fuzzsupport|jit_(match|misc|test)|printint|ucptables')"
    objects "-DHAVE_CONFIG_H -DHAVE_MEMMOVE -DPCRE2_CODE_UNIT_WIDTH=8 -DPCRE2_STATIC -DSUPPORT_UNICODE" \
        "${sources[@]}"
    archive pcre2-8
    headers . src/pcre2.h
    describe libpcre2-8 -lpcre2-8 -DPCRE2_STATIC
}

# ---- Opened on first need.

build_libzstd() {
    objects -DZSTD_DISABLE_ASM lib/{common,decompress}/*.c
    objects "-O0 -DZSTD_NO_INLINE" lib/compress/*.c
    archive zstd
    headers . lib/zstd.h lib/zstd_errors.h
}

build_xz-utils() {
    with_cmake . liblzma
    cp out/liblzma.a "$windows_prefix/lib"
    cp -r src/liblzma/api/lzma{,.h} "$windows_prefix/include"
}

build_tiff() {
    with_cmake . tiff -Dtiff-{tools,tests,contrib,docs,opengl}=OFF -D{cxx,sphinx}=OFF \
        -D{zlib,jpeg,old-jpeg,webp,zstd,lzma}=ON -DCMAKE_C_FLAGS=-DLZMA_API_STATIC
    dll_of_archive libtiff-6.dll out/libtiff/libtiff.a -ljpeg -lwebp -lzstd -llzma -lz
    headers . libtiff/tiff{,io,vers}.h out/libtiff/tiffconf.h
    describe libtiff-4
}

build_giflib() {
    objects "" dgif_lib.c gif_err.c gifalloc.c openbsd-reallocarray.c
    dll libgif-7.dll objects/*.o
    headers . gif_lib.h
}

build_lcms2() {
    objects -Iinclude src/*.c
    dll liblcms2-2.dll objects/*.o
    headers . include/lcms2.h
    describe lcms2
}

build_expat() {
    # Debian's patches test XML_DTD for a value, which CMake's header does not give it.
    with_cmake expat expat -DEXPAT_BUILD_{TOOLS,EXAMPLES,TESTS,DOCS}=OFF -DEXPAT_SHARED_LIBS=OFF \
        -DEXPAT_DTD=OFF "-DCMAKE_C_FLAGS=-DXML_DTD=1 -DXML_GE=1"
    cp out/libexpat.a "$windows_prefix/lib"
    headers . expat/lib/expat{,_external}.h
    describe expat -lexpat -DXML_STATIC
}

build_freetype() {
    with_cmake . freetype -DFT_DISABLE_{ZLIB,BZIP2,PNG,HARFBUZZ,BROTLI}=ON
    dll_of_archive libfreetype-6.dll out/libfreetype.a \
        "-Wl,--out-implib,$windows_prefix/lib/libfreetype.a"
    cp -r include/{freetype,ft2build.h} out/include/freetype "$windows_prefix/include"
    # Its pkg-config file has libtool's version, and not the release's.
    version=$(sed -n "s/^version_info='\(.*\)'/\1/p" builds/unix/configure.raw | tr : .)
    describe freetype2 -lfreetype
}

build_fontconfig() {
    with_meson src/libfontconfig.a
    dll libfontconfig-1.dll out/src/libfontconfig.a.p/*.obj -lfreetype -lexpat -Wl,--exclude-libs,ALL
    headers fontconfig fontconfig/fontconfig.h
    describe fontconfig
}

build_harfbuzz() {
    # Shaping is all that sennet asks of it, and Apple's tables are in no font of Windows.
    objects "-std=c++11 -O1 -fno-exceptions -fno-rtti -fno-threadsafe-statics $(
        printf -- '-DHB_NO_%s ' AAT BUFFER_SERIALIZE BUFFER_VERIFY COLOR DRAW MATH META NAME STYLE
    )" src/harfbuzz.cc
    dll libharfbuzz-0.dll objects/*.o
    headers . src/hb*.h
    describe harfbuzz
}

build_fribidi() {
    with_meson lib/libfribidi.a -Ddocs=false
    dll libfribidi-0.dll out/lib/libfribidi.a.p/*.obj
    headers . lib/fribidi*.h out/lib/fribidi-config.h
    describe fribidi "" -DFRIBIDI_LIB_STATIC
}

build_curl() {
    with_cmake . libcurl -DHTTP_ONLY=ON -DCURL_USE_SCHANNEL=ON -DBUILD_{CURL_EXE,TESTING}=OFF \
        -DCURL_USE_{OPENSSL,LIBSSH2,LIBPSL}=OFF -DUSE_LIBIDN2=OFF -DCURL_ZLIB=OFF -DENABLE_UNICODE=ON \
        -DCURL_DISABLE_{ALTSVC,COOKIES,DOH,HSTS}=ON -DPICKY_COMPILER=OFF
    dll_of_archive libcurl-4.dll out/lib/libcurl.a -lws2_32 -lcrypt32 -lbcrypt -lwinmm
    headers curl include/curl/*.h
    describe libcurl "" -DCURL_STATICLIB
}

build_nettle() {
    # The hashes, which are all that sennet asks of it, are in assembly.
    ./configure "--host=$mingw" "CC=${ccache:+$ccache }$mingw-gcc-posix" CFLAGS=-O0 CC_FOR_BUILD=cc \
        --disable-{shared,public-key,openssl,documentation,dependency-tracking}
    make -j "$(nproc)" libnettle.a
    dll_of_archive libnettle-8.dll libnettle.a
    headers nettle nettle-{meta,types}.h sha{1,2}.h
    describe nettle
}

# ---- Putting it together.

# The file which says that a library's present recipe has built it.
stamp_of() {
    echo "$windows_cache/built/$1-$(declare -f "build_$1" | cksum | tr ' ' -)"
}

need_windows_library() {
    local name=$1 source=$windows_cache/source/$1 stamp version ccache
    stamp=$(stamp_of "$name")
    [ ! -e "$stamp" ] || return 0

    say "Building $name for Windows"
    unpack_source "$name" "$source"
    version=$(dpkg-parsechangelog -l "$source/debian/changelog" -S Version)
    { echo "Built from Debian's source package $name $version" && cat "$source/debian/copyright"; } \
        >"$windows_licences/$name.txt"
    version=$(sed -E 's/^[0-9]+://; s/^([0-9.]*[0-9]).*/\1/' <<<"$version")
    ccache=$(command -v ccache || true)
    # Not as a condition, in which the recipe would run on after a failure.
    (
        trap '[ $? -eq 0 ] || { tail -n 40 "$source/build.log" >&3; }' EXIT
        cd "$source" && exec 3>&2 >build.log 2>&1
        "build_$name"
    )
    rm -r "$source"
    touch "$stamp"
}

need_each_library() {
    local name
    for name in "$@"; do
        need_windows_library "$name"
    done
}

build_missing_libraries() {
    local name jobs=() job status=0
    # Before the two jobs start, or each would rewrite the lists while the other reads them.
    for name in "${windows_libraries[@]}" "${standalone_libraries[@]}"; do
        [ -e "$(stamp_of "$name")" ] || update_source_lists
    done
    need_each_library "${windows_libraries[@]}" &
    jobs+=($!)
    need_each_library "${standalone_libraries[@]}" &
    jobs+=($!)
    for job in "${jobs[@]}"; do
        wait "$job" || status=$?
    done
    return "$status"
}

# borrow_headers PACKAGE FOLDER: this machine's headers, for a DLL that the user may add.
borrow_headers() {
    local version
    version=$(pkg-config --modversion "$1")
    cp -rup "$(pkg-config --variable=includedir "$1")/$2" "$windows_prefix/include"
    describe "$1"
}

need_windows_libraries() {
    need_build_tools
    need_packages g{cc,++}-mingw-w64-x86-64-posix cmake make m4 nasm gperf
    mkdir -p "$windows_prefix"/{include,lib/pkgconfig} "$windows_runtime/fonts" "$windows_licences" \
        "$windows_cache/built"
    [ -e "$windows_cross_file" ] ||
        sed -e "s|@PREFIX@|$windows_prefix|" -e "s|@CCACHE@|$(compiler_cache_prefix)|" \
            "$root/scripts/cross/windows.ini.in" >"$windows_cross_file"

    build_missing_libraries
    local name
    for name in libavformat libavcodec libavutil libswscale libswresample libheif; do
        borrow_headers "$name" "$name"
    done
    borrow_headers libjxl jxl
    cp -up /usr/include/xxhash.h "$windows_prefix/include"
    cp -u "$root/scripts/cross/fonts.conf" /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf \
        "$windows_runtime/fonts"
}

# Sets $wine, and starts a server for it that lives until this script ends. Without one, each
# program would boot Windows' services again, which takes a second.
start_wine() {
    # Without the preloader, a rare start fails, as its heap lies where Windows needs a page.
    need_packages wine wine64 wine64-preloader
    # Debian's `wine` is a script, which would add its own start to every program's.
    wine=/usr/lib/wine/wine64
    export WINEPREFIX=$windows_cache/wine WINEDEBUG=-all LC_ALL=C.UTF-8
    export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=d" # nothing for .NET or a desktop
    mkdir -p "$WINEPREFIX"
    # This fails if a server is running, which is then someone else's to stop.
    if wineserver --persistent &>/dev/null </dev/null; then
        trap 'wineserver --kill' EXIT
        "$wine" wineboot &>/dev/null </dev/null
    fi
}
