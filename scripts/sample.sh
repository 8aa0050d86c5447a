#!/bin/sh
# Install facelight into .venv, and relight the sample portrait into relit.jpg.
set -eu
. "$(dirname "$0")/setup.sh"
install --editable .
facelight relight examples/portrait.jpg -o relit.jpg --preset rembrandt --overwrite
echo "Wrote $PWD/relit.jpg"
