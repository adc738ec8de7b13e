#!/usr/bin/env bash
# The console in headless Chromium, against the real broker. CALLWARDEN_SOAK=1 stores a million events first.
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh

command -v npm >/dev/null || need_packages nodejs npm
command -v chromium >/dev/null || need_packages chromium
tests=tests/integration/console
[[ $tests/node_modules/.package-lock.json -nt $tests/package-lock.json ]] || npm --prefix $tests ci --loglevel=error >&2
node --test --test-concurrency=2 --test-reporter=spec $tests/*.test.js
