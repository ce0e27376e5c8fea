# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. Progress goes to stderr.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "$(basename "$0"): $*"
    exit 1
}

# Prints the comment at the top of the calling script.
show_help() {
    sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$output"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "sudo is missing, so run this as root first: $*"
    fi
}

# need_packages NAME...: installs those of these Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu, so the equivalents of these must be installed: $*"
        return
    fi
    local name missing=()
    for name in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$name" 2>/dev/null) != *?i\ * ]]; then
            missing+=("$name")
        fi
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    say "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable repository fails the update, though the packages may well be elsewhere.
    as_root "${apt[@]}" update >&2 || true
    quietly as_root "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" </dev/null
}

# need_package_list NAME: the same for scripts/packages/apt-NAME.txt.
need_package_list() {
    local names
    # Not process substitution, which needs /proc: a bare chroot has none.
    mapfile -t names <<<"$(grep -v -e '^#' -e '^$' "$root/scripts/packages/apt-$1.txt")"
    need_packages "${names[@]}"
}

# The packages of the libraries that are linked, and not opened on first need.
linked_libraries() {
    grep -E '^(lib|zlib).*-dev$' "$root/scripts/packages/apt-build.txt" |
        grep -vE 'curl|tiff|heif|jxl|gif|lcms|chafa|freetype|fontconfig|harfbuzz|fribidi|libav(format|codec|util)|libsw'
}

# need_venv FOLDER PIP_ARGUMENT...: installs into a virtual environment, unless that was done
# with the same arguments and lists before.
need_venv() {
    local venv=$1 stamp
    shift
    stamp=$venv/installed-$({ echo "$@" && cat "$root"/scripts/packages/pip-*; } | cksum | tr ' ' -)
    [ ! -e "$stamp" ] || return 0

    say "Installing Python packages in $venv"
    need_packages ca-certificates python3 python3-venv
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
    touch "$stamp"
}

# need_python LIST...: sets $python to an interpreter that has each scripts/packages/pip-LIST.txt.
# $SENNET_PYTHON names one to use as it is.
need_python() {
    # shellcheck disable=SC2034 # for the caller
    python=${SENNET_PYTHON:-$root/.venv/bin/python}
    [ -z "${SENNET_PYTHON:-}" ] || return 0

    command -v python3 >/dev/null || need_packages python3
    local list pins=()
    if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        pins=(-c "$root/scripts/packages/pip-pins.txt")
    fi
    for list in "$@"; do
        [ "$list" != export ] || need_packages libgl1 libglib2.0-dev # for Ultralytics' OpenCV
        need_venv "$root/.venv" "${pins[@]}" -r "$root/scripts/packages/pip-$list.txt"
    done
}

need_build_tools() {
    need_package_list build
    if [[ $(meson --version) == 0.* ]]; then # Ubuntu 22.04
        need_venv "$root/.venv-meson" meson==1.0.1
        PATH=$root/.venv-meson/bin:$PATH
    fi
}

# configure FOLDER MESON_OPTION...: sets up a build folder, once.
configure() {
    local folder=$1
    shift
    [ ! -e "$folder/build.ninja" ] || return 0
    quietly meson setup "$folder" "$root" "$@"
}

# compile FOLDER [TARGET...]
compile() {
    local folder=$1
    shift
    if [ -t 2 ]; then
        ninja -C "$folder" "$@" >&2
    else
        ninja --quiet -C "$folder" "$@" >&2
    fi
}

# Every script answers --help here, before it can install or build anything.
for argument in "$@"; do
    case $argument in
    -h | --help) show_help && exit ;;
    esac
done
