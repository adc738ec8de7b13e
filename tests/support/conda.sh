# shellcheck shell=bash
# Programs and libraries from conda-forge. Source this file from the repository root.

# need_conda NAME SPEC...: put an environment with those packages first on PATH.
# It lives in build/conda/NAME, and is made again when the list changes.
need_conda() {
    local prefix="$PWD/build/conda/$1"
    shift
    if [[ ! -f $prefix/specs || $(<"$prefix/specs") != "$*" ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "micromamba is needed to install: $*" >&2
            echo "It is a single executable: follow \"Micromamba Installation\" in the Mamba manual" \
                "(with Homebrew: brew install micromamba), put it on PATH and run this again." >&2
            return 1
        fi
        rm -rf "$prefix"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return
        echo "$*" >"$prefix/specs"
    fi
    PATH="$prefix/bin:$PATH"
}
