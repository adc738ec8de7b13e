#!/usr/bin/env bash
# The npm package against the real broker and the real agent frameworks.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

need_packages sqlite3 redis-server
build_node_client
CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}") npm --prefix client/node --silent test
