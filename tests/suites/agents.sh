#!/usr/bin/env bash
# The real Codex and Gemini CLI, hooked, against a mock model.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

need_node

CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
export CALLWARDEN

cd tests/integration/agents
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund --ignore-scripts
node --test --test-reporter=spec --test-timeout=300000 ./*.test.js
