#!/usr/bin/env bash
# The console in headless Chromium and Firefox, against the real broker and oauth2-proxy.
# CALLWARDEN_SOAK=1 stores a million events first.
set -euo pipefail
# shellcheck source=tests/support/conda.sh
source tests/support/conda.sh
# shellcheck source=tests/support/node.sh
source tests/support/node.sh
# shellcheck source=tests/support/postgres.sh
source tests/support/postgres.sh

need_node
command -v chromium >/dev/null || need_packages chromium
command -v firefox-esr >/dev/null || need_packages firefox-esr
need_conda oauth2-proxy oauth2-proxy
tests=tests/integration/console
[[ $tests/node_modules/.package-lock.json -nt $tests/package-lock.json ]] || npm --prefix $tests ci --loglevel=error >&2

cluster=$(mktemp -d /tmp/callwarden-pg.XXXXXX)
trap 'postgres_stop "$cluster"; rm -rf "$cluster"' EXIT
postgres_start "$cluster" 'fsync = off'
TEST_STORE=$(postgres_url "$cluster" postgres) node --test --test-concurrency=2 --test-reporter=spec $tests/*.test.js
