# shellcheck shell=bash
# Makes client/node ready: its dependencies installed, and dist/ built from the current source.

# shellcheck source=tests/support/need.sh
source tests/support/need.sh
# shellcheck source=tests/support/conda.sh
source tests/support/conda.sh

# The tests and linters need a Node that can require an ES module. Debian 12's cannot.
need_node() {
    if ! command -v npm >/dev/null || [[ $(node --print process.features.require_module) != true ]]; then
        need_conda node nodejs=24
    fi
}

compile_node_client() (
    cd client/node || exit
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --loglevel=error >&2 || exit
    local stamp=dist/.built
    if [[ ! -e $stamp || -n $(find src tsconfig.json package-lock.json -newer "$stamp") ]]; then
        npm run --silent build >&2 && touch "$stamp"
    fi
)

# Under a lock, since several suites may ask at once.
build_node_client() {
    mkdir -p build
    { flock 9 && need_node && compile_node_client; } 9>build/node.lock
}
