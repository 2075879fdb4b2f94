#!/bin/sh
# Usage: install_system.sh run|lint|test
# Installs the system packages that the job lacks. Where it cannot, it stops with the command that would.
set -u
job=$1
python=${PYTHON:-python3}
PATH="$PATH:/usr/sbin:/sbin"
missing=""

need() { # need PACKAGE COMMAND...: the package is missing if the command fails
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has() {
    for name; do command -v "$name" && return; done
    return 1
}
exists() {
    for path; do [ -e "$path" ] && return; done
    return 1
}
has_library() { ldconfig -p | grep -F "$1"; }
python_is_new() { "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
stop() {
    printf '%s\n' "$@" >&2
    exit 1
}
check_python() {
    python_is_new || stop "captiond needs Python 3.11 or later. Install it, and name it: make PYTHON=python3.12"
}

set_up_macos() {
    xcode-select -p >/dev/null 2>&1 || stop "captiond needs a C++ compiler. Install it with:" "    xcode-select --install"
    need python python_is_new
    [ "$job" = run ] || need cmake has cmake
    if [ "$job" = test ]; then
        need mosquitto has mosquitto
        need nginx has nginx
        need google-chrome has chromium "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    fi
    [ -z "$missing" ] && return
    has brew >/dev/null || stop "Some programs are missing. Install Homebrew (https://brew.sh), and then:" \
        "    brew install$missing"
    echo "Installing with Homebrew:$missing"
    # shellcheck disable=SC2086
    brew install $missing || stop "That failed. Mend the cause above, and run:" "    brew install$missing"
    hash -r
}

find_missing_on_linux() {
    need python3 has "$python"
    need python3-venv "$python" -c 'import ensurepip'
    need python3-dev "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
    need g++ has c++
    need make has make
    [ "$job" = run ] || need cmake has cmake
    essential=$missing
    [ "$job" = lint ] && return
    need libportaudio2 has_library libportaudio.so.2
    need libasound2-plugins exists /usr/lib*/alsa-lib/*pcm_pulse.so /usr/lib/*/alsa-lib/*pcm_pulse.so
    [ "$job" = run ] && return
    need pulseaudio has pulseaudio
    need pulseaudio-utils has paplay
    need chromium has chromium chromium-browser google-chrome
    need fonts-dejavu-core exists /usr/share/fonts/*/DejaVuSans.ttf /usr/share/fonts/*/dejavu/DejaVuSans.ttf
    need git has git
    need mosquitto has mosquitto
    need nginx-light has nginx
    need systemd has systemd-analyze
    essential=$missing
}

install_with_apt() {
    has apt-get >/dev/null || return
    as_root=""
    if [ "$(id -u)" -ne 0 ]; then
        as_root=sudo
        # sudo can ask for a password only on a terminal.
        has sudo >/dev/null && { [ -t 0 ] || sudo -n true 2>/dev/null; } || return
    fi
    echo "Installing system packages with ${as_root:+sudo }apt-get:$missing"
    case $missing in *mosquitto* | *nginx*)
        echo "Debian also starts mosquitto and nginx as services. The tests run their own, so you may disable those."
        ;;
    esac
    $as_root true || return
    # One unreachable source of packages need not stop the others.
    $as_root apt-get update --quiet
    # --no-remove: PulseAudio must not take the place of a desktop's PipeWire.
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --quiet --yes --no-install-recommends --no-remove $missing
}

set_up_linux() {
    if has "$python" >/dev/null || [ "$python" != python3 ]; then check_python; fi
    find_missing_on_linux
    [ -z "$missing" ] || install_with_apt && return
    echo "Some system packages are missing, and could not be installed. On Debian or Ubuntu, run:" >&2
    echo "    sudo apt-get update && sudo apt-get install$missing" >&2
    # Without the sound libraries, `make run` can still caption files and show the demo.
    [ -z "$essential" ] || exit 1
}

if [ "$(uname)" = Darwin ]; then set_up_macos; else set_up_linux; fi
check_python
