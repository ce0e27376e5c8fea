# shellcheck shell=bash
# Toolchains and libraries for other processors, kept in .cache/. Source common.sh first.
#
# Foreign packages are unpacked, never installed, so they cannot disturb this machine's own.

: "${root:?}"
aarch64_sysroot=$root/.cache/aarch64
aarch64_cross_file=$root/.cache/aarch64.ini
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
    local apt=$root/.cache/apt-source architecture
    architecture=$(dpkg --print-architecture)
    mkdir -p "$apt/sources" "$protobuf_c_source"
    # shellcheck disable=SC2016 # these are apt's placeholders
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Identifier: Packages' | grep -E ' (main|universe)$' | sort -u >"$apt/sources.list"
    local sources=(-o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/sources")
    private_apt "$apt" "$architecture" "${sources[@]}" update || true
    (cd "$apt" && private_apt "$apt" "$architecture" "${sources[@]}" source --download-only protobuf-c)
    tar -xf "$apt"/protobuf-c_*.orig.tar.* -C "$protobuf_c_source" --strip-components=1
    rm -r "$apt"
    # xxHash is only a header, but Emscripten must not see the others in /usr/include.
    install -D -m 644 -t "$wasm_headers" /usr/include/xxhash.h
    sed -e "s|@PROTOBUF_C@|$protobuf_c_source|" -e "s|@HEADERS@|$wasm_headers|" \
        "$root/scripts/cross/wasm.ini.in" >"$wasm_cross_file"
}
