#!/bin/sh
# Prints the path of an interpreter that can run Crawlsight, or else what to install.
#
# The version in .python-version is preferred. With the argument "cluster" it is required, because
# cassandra-driver has no wheel for a later one. If PYTHON is set, no other interpreter is tried.
set -u
cd "$(dirname "$0")/.." || exit 1
version=$(cat .python-version)
backend=${1:-embedded}

# Prints the executable of the interpreter $1 if its version compares to $version by the operator $2.
# Free-threaded builds are rejected: several dependencies have no wheel for them. So are builds that
# lack an optional standard module, as one compiled without libzstd's headers does.
check_interpreter() {
    "$1" -I -c "
import compression.zstd, ensurepip, sqlite3, ssl, sys, sysconfig, venv
assert sys.version_info[:2] $2 tuple(map(int, '$version'.split('.')))
assert not sysconfig.get_config_var('Py_GIL_DISABLED')
print(sys.executable)" 2>/dev/null
}

# Version managers are searched by directory, since their shims depend on the selected version.
find_interpreter() {
    if [ -n "${PYTHON:-}" ]; then
        check_interpreter "$PYTHON" "$1"
        return
    fi
    for candidate in "python$version" python3 \
        "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[4-9]*/bin/python3 \
        "${UV_PYTHON_INSTALL_DIR:-$HOME/.local/share/uv/python}"/cpython-3.1[4-9]*/bin/python3; do
        check_interpreter "$candidate" "$1" && return
    done
    for directory in $(echo "$PATH" | tr : ' '); do
        for candidate in "$directory"/python3.1[4-9]; do
            check_interpreter "$candidate" "$1" && return
        done
    done
    return 1
}

find_interpreter == && exit
if [ "$backend" = cluster ]; then
    required="Python $version (cassandra-driver has no wheel for a later one)"
else
    find_interpreter '>=' && exit
    required="Python $version or later"
fi
[ -n "${PYTHON:-}" ] && outcome="PYTHON=$PYTHON does not qualify" || outcome="found none"
echo "Crawlsight needs $required with the modules venv, ssl, sqlite3 and compression.zstd," \
    "and $outcome." \
    "Run one of: 'uv python install $version', 'pyenv install $version'," \
    "'brew install python@$version', 'apt-get install python$version-venv'." >&2
exit 1
