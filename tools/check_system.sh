#!/bin/sh
# Names the system packages that `build` or `test` lacks, with the command that installs them.
set -u
python=${PYTHON:-python3}
missing=""

need() { # need DEBIAN_PACKAGE COMMAND...
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has() { PATH="$PATH:/usr/sbin:/sbin" command -v "$1"; }
library() { PATH="$PATH:/usr/sbin:/sbin" ldconfig -p | grep -F "$1"; }

if [ "$1" = build ]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "captiond needs Python 3.11 or later. Install it (sudo apt-get install python3, or" \
            "brew install python), or name one: make PYTHON=python3.12" >&2
        exit 1
    fi
    if [ "$(uname)" = Darwin ]; then
        xcode-select -p >/dev/null 2>&1 && exit 0
        echo "captiond needs a C++ compiler. Install it with: xcode-select --install" >&2
        exit 1
    fi
    need g++ has c++
    need python3-venv "$python" -c 'import ensurepip'
    need python3-dev "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
elif [ "$(uname)" = Darwin ]; then
    echo "The microphone and service tests need Linux. To run the rest: .venv/bin/pytest --ignore" \
        "tests/daemon/audio --ignore tests/daemon/service, after: brew install mosquitto nginx chromium" >&2
    exit 1
else
    need libportaudio2 library libportaudio.so.2
    need libasound2-plugins sh -c 'ls /usr/lib*/alsa-lib /usr/lib/*/alsa-lib 2>&1 | grep pcm_pulse'
    need pulseaudio has pulseaudio
    need pulseaudio-utils has paplay
    need chromium has chromium
    need mosquitto has mosquitto
    need nginx-light has nginx
    need systemd has systemd-analyze
fi

[ -z "$missing" ] && exit 0
echo "Some system packages are missing. On Debian or Ubuntu, install them with:" >&2
echo "    sudo apt-get install$missing" >&2
exit 1
