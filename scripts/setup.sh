# Sourced by the other scripts: makes .venv at the root, and puts it on the path.
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
PATH="$PWD/.venv/bin:$PATH"

install() {
    python -m pip install --quiet --disable-pip-version-check "$@"
}
