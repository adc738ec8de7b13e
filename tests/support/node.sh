# shellcheck shell=bash
# Makes client/node ready: its dependencies installed, and dist/ built from the current source.

# shellcheck source=tests/support/need.sh
source tests/support/need.sh

build_node_client() (
    command -v npm >/dev/null || need_packages nodejs npm
    mkdir -p build
    # Several suites may ask at once.
    exec 9>build/node.lock
    flock 9
    cd client/node || exit
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --loglevel=error >&2 || exit
    local stamp=dist/.built
    if [[ ! -e $stamp || -n $(find src tsconfig.json package-lock.json -newer "$stamp") ]]; then
        npm run --silent build >&2 && touch "$stamp"
    fi
)
