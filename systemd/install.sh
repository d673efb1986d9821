#!/bin/sh
# Installs groupwatch as a service on JetPack 6 or 7.
#
#     sudo systemd/install.sh [NAME]       install or upgrade, and add the camera NAME
#     sudo systemd/install.sh --uninstall  remove it, but keep the settings and the state
#
# With ROOT=DIR, files go under DIR, and commands that would change this machine are only printed.
set -eu
umask 022

ROOT=${ROOT:-}
PYTHON=${PYTHON:-/usr/bin/python3} # the one that JetPack's TensorRT and OpenCV are built for
here=$(cd "$(dirname "$0")" && pwd)
program=$ROOT/opt/groupwatch
settings=$ROOT/etc/groupwatch
unit=$ROOT/etc/systemd/system/groupwatch@.service
command=$ROOT/usr/local/bin/groupwatch
cache=$ROOT/var/cache/groupwatch
state=$ROOT/var/lib/groupwatch
cuda=$ROOT/usr/local/cuda

fail() { echo "error: $*" >&2 && exit 1; }
on_host() { if [ -n "$ROOT" ]; then echo "would run: $*"; else "$@"; fi; }
on_jetson() { [ -e "$ROOT/etc/nv_tegra_release" ]; }
cameras() { for file in "$settings"/*.toml; do [ ! -e "$file" ] || basename "$file" .toml; done; }

check_machine() {
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || fail "$PYTHON is not Python 3.10 or later"
    "$PYTHON" -c 'import ensurepip' 2>/dev/null || fail "venv is missing: sudo apt install python3-venv"
    on_jetson || return 0
    command -v g++ >/dev/null || fail "pycuda needs a compiler: sudo apt install g++"
    [ -e "$cuda/include/cuda.h" ] || fail "pycuda needs the CUDA headers: sudo apt install nvidia-jetpack"
    [ -e "$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
        fail "pycuda needs Python's headers: sudo apt install python3-dev"
    "$PYTHON" -c 'import cv2, tensorrt' || fail "TensorRT or OpenCV is missing: sudo apt install nvidia-jetpack"
}

# Into a new folder, so that a failed upgrade leaves the running version as it was.
install_program() {
    mkdir -p "$program" "$(dirname "$command")"
    fresh=$(mktemp -d "$program/release-XXXXXX")
    trap 'rm -rf "$fresh"' EXIT
    chmod 755 "$fresh"
    echo "Fetching and installing the libraries; this takes a few minutes."
    "$PYTHON" -m venv --system-site-packages "$fresh"
    # pip builds in place: it would leave root's files in the clone, and ship stale ones from there at an upgrade.
    mkdir "$fresh/source"
    (cd "$here/.." && cp -R pyproject.toml README.md LICENSE edge calibration-free models "$fresh/source")
    set -- "$fresh/source"
    if "$PYTHON" -c 'import cv2, numpy, sys; sys.exit(not numpy.__version__.startswith("1."))' 2>/dev/null; then
        set -- "$@" 'numpy<2' # the system's OpenCV was built for it
    fi
    if on_jetson; then set -- "$@" 'pycuda>=2025.1.2'; fi
    PATH=$cuda/bin:$PATH "$fresh/bin/python" -m pip install --quiet "$@"
    rm -rf "$fresh/source"
    "$fresh/bin/groupwatch" --version
    trap - EXIT
    ln -sfn "$(basename "$fresh")" "$program/current"
    ln -sfn "$program/current/bin/groupwatch" "$command"
}

install_service() {
    id groupwatch >/dev/null 2>&1 || on_host useradd --system --user-group --shell /usr/sbin/nologin \
        --no-create-home --home-dir /var/cache/groupwatch groupwatch
    for group in video render; do
        on_host groupadd --force --system "$group"
        on_host usermod --append --groups "$group" groupwatch
    done
    install -D -m 644 "$here/groupwatch@.service" "$unit"
    install -d -m 750 "$settings" "$cache" # the settings may hold passwords
    on_host chown root:groupwatch "$settings"
    on_host chown groupwatch: "$cache"
    on_host systemctl daemon-reload
}

add_camera() {
    [ ! -e "$settings/$1.toml" ] || return 0
    sed "s/@NAME@/$1/g" "$here/settings.toml" >"$settings/$1.toml"
    install -d -m 700 "$state/$1" # systemd would make it, but `doctor` is run before the first start
    on_host chown groupwatch: "$state/$1"
    on_host systemctl enable "groupwatch@$1"
    added=$1
}

start_cameras() {
    cd /
    for camera in $(cameras); do
        if on_jetson; then
            on_host runuser -u groupwatch -- "$command" build-engines --config "$settings/$camera.toml" ||
                fail "the engines of $camera were not built; mend that, and run this again"
        fi
        on_host systemctl try-restart --no-block "groupwatch@$camera"
    done
    for release in "$program"/release-*; do [ "$release" = "$fresh" ] || rm -rf "$release"; done
}

uninstall() {
    if [ -e "$unit" ]; then
        for camera in $(cameras); do on_host systemctl disable --now "groupwatch@$camera"; done
    fi
    rm -rf "$program" "$cache" "$unit" "$command"
    on_host systemctl daemon-reload
    echo "groupwatch is removed. Its user, $settings and $state are kept."
}

name=${1:-}
case $name in
    -h | --help) sed -n '2,7s/^# \{0,1\}//p' "$0" && exit ;;
    --uninstall) ;;
    -* | *[!A-Za-z0-9_-]*) fail "a camera's name may hold letters, digits, - and _ (see $0 --help)" ;;
esac
[ -n "$ROOT" ] || [ "$(id -u)" = 0 ] || fail "run this with sudo"
if [ "$name" = --uninstall ]; then uninstall && exit; fi
[ -n "$name$(cameras)" ] || name=$(uname -n | tr -c 'A-Za-z0-9_\n-' -)

added=
check_machine
install_program
install_service
[ -z "$name" ] || add_camera "$name"
start_cameras
echo "groupwatch is installed."
[ -z "$added" ] || cat <<EOF
Set the source and the broker in $settings/$added.toml, then:
    sudo -u groupwatch groupwatch doctor --config $settings/$added.toml
    sudo systemctl start groupwatch@$added
EOF
