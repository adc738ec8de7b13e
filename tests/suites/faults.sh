#!/usr/bin/env bash
# Crashes, failing disks, clocks and peers: briefly, or at length with CALLWARDEN_SOAK=1.
set -euo pipefail
# shellcheck source=tests/support/criterion.sh
source tests/support/criterion.sh

if [[ ${CALLWARDEN_SOAK-} == 1 ]]; then
    CRITERION_SECONDS=7200 run_criterion build/bin/fault-tests --verbose
else
    run_criterion build/bin/fault-tests --jobs 4
fi
