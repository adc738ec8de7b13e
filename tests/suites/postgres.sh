#!/usr/bin/env bash
# The integration tests again, with each broker's state in a real PostgreSQL; then several brokers on one database.
# Arguments go to Criterion.
set -euo pipefail
source tests/support/need.sh
source tests/support/criterion.sh
source tests/support/postgres.sh

bin=$(dirname "${CALLWARDEN:-build/bin/callwarden}")
work=$(mktemp -d /tmp/callwarden-pg.XXXXXX)
chmod a+x "$work"

# Tests that restart the server have clusters of their own, beside this one.
stop_all() {
    local cluster
    for cluster in "$work"/*; do
        postgres_stop "$cluster"
    done
    rm -rf "$work"
}
trap stop_all EXIT

# No test here cuts the power, so the disk is spared.
export TEST_POSTGRES=$work/shared
postgres_start "$TEST_POSTGRES" 'fsync = off' 'full_page_writes = off' 'wal_level = minimal' 'max_wal_senders = 0'
run_criterion "$bin/integration-tests" --jobs 4 "$@"
run_criterion "$bin/postgres-tests" --jobs 6 "$@"
