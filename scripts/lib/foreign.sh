# shellcheck shell=bash
# Toolchains and libraries for other processors and systems, kept in .cache/. Source common.sh first.
#
# Foreign packages are unpacked, never installed, so they cannot disturb this machine's own.

: "${root:?}"
aarch64_sysroot=$root/.cache/aarch64
aarch64_cross_file=$root/.cache/aarch64.ini
macos_cache=$root/.cache/macos
macos_cross_file=$macos_cache/cross.ini
source_lists=$root/.cache/apt-source
protobuf_c_source=$root/.cache/protobuf-c
wasm_headers=$root/.cache/wasm-include
wasm_cross_file=$root/.cache/wasm.ini

# private_apt FOLDER ARCHITECTURE ARGUMENT...: apt-get with this machine's repositories, but with
# its own lists and nothing installed.
private_apt() {
    local folder=$1 architecture=$2
    shift 2
    mkdir -p "$folder/lists/partial" "$folder/archives/partial"
    touch "$folder/status"
    apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" \
        -o "Dir::State=$folder" -o "Dir::State::status=$folder/status" -o "Dir::Cache=$folder" \
        -o "APT::Sandbox::User=$(id -un)" "$@" >&2
}

# source_apt LIST ARGUMENT...: apt-get with the source repositories that LIST names.
source_apt() {
    local list=$1
    shift
    private_apt "$source_lists" "$(dpkg --print-architecture)" -o "Dir::Etc::SourceList=$list" \
        -o "Dir::Etc::SourceParts=$source_lists/none" "$@"
}

# Learns, once in a run, which sources this machine's repositories have.
update_source_lists() {
    [ -z "${are_source_lists_fresh:-}" ] || return 0
    need_packages dpkg-dev
    mkdir -p "$source_lists/none"
    # shellcheck disable=SC2016 # these are apt's placeholders
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Identifier: Packages' | grep -E ' (main|universe)$' | sort -u >"$source_lists/all.list"
    grep -v -e '-security ' "$source_lists/all.list" >"$source_lists/release.list"
    source_apt "$source_lists/all.list" update || true
    are_source_lists_fresh=yes
}

# unpack_source PACKAGE FOLDER: Debian's source of a package, with Debian's patches applied.
unpack_source() {
    local package=$1 folder=$2 download=$source_lists/$1
    update_source_lists
    rm -rf "$download" "$folder"
    mkdir -p "$download" "$(dirname "$folder")"
    # Some mirrors list a security update's source without holding it.
    if ! (cd "$download" && source_apt "$source_lists/all.list" source -d "$package" 2>/dev/null); then
        say "The newest source of $package cannot be fetched, so the point release's is used"
        rm -f "$download"/*
        (cd "$download" && source_apt "$source_lists/release.list" source -d "$package")
    fi
    quietly dpkg-source --no-copy --extract "$download"/*.dsc "$folder"
    rm -r "$download"
}

compiler_cache_prefix() {
    ! command -v ccache >/dev/null || printf "'ccache', "
}

need_aarch64_sysroot() {
    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    [ ! -e "$aarch64_cross_file" ] || return 0

    say "Unpacking arm64 libraries in $aarch64_sysroot"
    local apt=$root/.cache/apt-arm64 libraries package link
    private_apt "$apt" arm64 update || true
    mapfile -t libraries <<<"$(linked_libraries && printf '%s\n' libtiff-dev libgif-dev liblcms2-dev)"
    private_apt "$apt" arm64 install --download-only --no-install-recommends "${libraries[@]}"
    for package in "$apt"/archives/*.deb; do
        dpkg-deb --extract "$package" "$aarch64_sysroot"
    done
    rm -r "$apt"
    # Absolute links would lead to this machine's own libraries.
    find "$aarch64_sysroot" -lname '/*' | while read -r link; do
        ln -sfn "$aarch64_sysroot$(readlink "$link")" "$link"
    done
    sed -e "s|@SYSROOT@|$aarch64_sysroot|" -e "s|@CCACHE@|$(compiler_cache_prefix)|" \
        "$root/scripts/cross/aarch64.ini.in" >"$aarch64_cross_file"
}

need_emscripten() {
    need_packages emscripten libxxhash-dev
    [ ! -e "$wasm_cross_file" ] || [ ! -e "$wasm_headers" ] || return 0

    say "Unpacking protobuf-c's source in $protobuf_c_source"
    unpack_source protobuf-c "$protobuf_c_source"
    # xxHash is only a header, but Emscripten must not see the others in /usr/include.
    install -D -m 644 -t "$wasm_headers" /usr/include/xxhash.h
    sed -e "s|@PROTOBUF_C@|$protobuf_c_source|" -e "s|@HEADERS@|$wasm_headers|" \
        "$root/scripts/cross/wasm.ini.in" >"$wasm_cross_file"
}

# Enough to compile for macOS, but not to link: zig, and the headers of this machine's libraries.
need_zig() {
    need_build_tools
    need_venv "$macos_cache/venv" -r "$root/scripts/packages/pip-macos.txt"
    PATH=$macos_cache/venv/bin:$PATH
    export ZIG_GLOBAL_CACHE_DIR=$macos_cache/zig ZIG_LOCAL_CACHE_DIR=$macos_cache/zig

    # Not all of /usr/include, where a header that only Linux has would be found.
    PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include:/usr/include/$(gcc -print-multiarch)
    export PKG_CONFIG_SYSTEM_INCLUDE_PATH
    local packages zig
    mapfile -t packages <<<"$(grep -E '^[^#].*-dev$' "$root/scripts/packages/apt-build.txt" |
        grep -vx libc6-dev && dpkg-query -S jpeglib.h | cut -d : -f 1)"
    rm -rf "$macos_cache/include"
    mkdir -p "$macos_cache"/{include,lib}
    dpkg-query -L "${packages[@]}" | grep -oE '^/usr/include/([^/]*-linux-gnu/)?[^/]+' |
        grep -v -e '-linux-gnu$' | sort -u | xargs ln -sft "$macos_cache/include"
    # meson wants to see a library that has no pkg-config file.
    echo '!<arch>' >"$macos_cache/lib/libcsv.a"
    zig=$(echo "$macos_cache"/venv/lib/*/site-packages/ziglang/zig)
    [ -e "$macos_cross_file" ] || sed -e "s|@PREFIX@|$macos_cache|" -e "s|@ZIG@|$zig|" \
        "$root/scripts/cross/macos.ini.in" >"$macos_cross_file"
}
