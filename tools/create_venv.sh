#!/usr/bin/env bash
# Create .venv with the Python of .python-version, and install uv into it.
# uv finds that Python, or downloads it. An optional argument names another interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(cat .python-version)
bootstrap=$(mktemp -d)
trap 'rm -rf "$bootstrap"' EXIT

exit_with_error() {
  echo "The workflow needs Python $version. Install it, or uv, and run make again ($1)." >&2
  exit 1
}

has_version() {
  "$1" -c "import sys; sys.exit(not sys.version.startswith('$version.'))" 2>/dev/null
}

# pyenv refuses to run python3 beside a .python-version that it lacks, hence the `cd`.
install_uv() (
  cd "$bootstrap"
  python3 -m venv . && bin/python -m pip install --quiet uv
)

if ! has_version .venv/bin/python; then
  if [ -n "${1:-}" ] && ! has_version "$1"; then
    exit_with_error "PYTHON=$1 is not Python $version"
  fi
  if has_version "${1:-python$version}" && "${1:-python$version}" -m ensurepip --version &>/dev/null; then
    "${1:-python$version}" -m venv --clear .venv
  else
    uv=$(command -v uv) || uv=$bootstrap/bin/uv
    [ -x "$uv" ] || install_uv &>/dev/null || exit_with_error "python3 could not install uv"
    "$uv" venv --quiet --clear --seed --python "${1:-$version}" .venv 2>/dev/null ||
      exit_with_error "uv could neither find nor download it"
  fi
fi
.venv/bin/python -m pip install --quiet --disable-pip-version-check uv
