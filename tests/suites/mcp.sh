#!/usr/bin/env bash
# The official MCP clients and servers, through `callwarden mcp`.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

need_node

CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
export CALLWARDEN

cd tests/integration/mcp
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
node --test --test-concurrency=3 --test-reporter=spec --test-timeout=300000 ./*.test.js
