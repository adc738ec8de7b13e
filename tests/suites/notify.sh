#!/usr/bin/env bash
# `callwarden notify` with mock receivers and a real ntfy, and `callwarden metrics` with a real Prometheus.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

need_node
need_conda ntfy ntfy
need_packages prometheus

CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
export CALLWARDEN

cd tests/integration/notify
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
node --test --test-concurrency=3 --test-reporter=spec --test-timeout=300000 ./*.test.js
