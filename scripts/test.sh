#!/bin/sh
# Install facelight and its development tools into .venv, and run the tests. Arguments go to pytest.
set -eu
. "$(dirname "$0")/setup.sh"

# Blender as a Python module needs Python 3.11 and an older NumPy, so it has its own environment.
if [ -z "${FACELIGHT_BLENDER:-}" ] && python -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))'; then
    [ -x .blender/bin/python ] || python -m venv .blender
    (PATH="$PWD/.blender/bin:$PATH" && install --no-compile bpy==5.0.1) &
    export FACELIGHT_BLENDER="$PWD/.blender/bin/python"
fi
# The studio's tests drive a real browser. As root on Debian, fetch one if there is none.
if ! command -v chromium >/dev/null && ! command -v google-chrome >/dev/null \
    && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    (apt-get update -qq && apt-get install -qq -y --no-install-recommends chromium) >/dev/null &
fi
install --no-compile --editable '.[dev]'
wait
pytest "$@"
