#!/usr/bin/env bash
# The Criterion unit and integration tests, on the optimised build.
set -euo pipefail
# shellcheck source=tests/support/criterion.sh
source tests/support/criterion.sh

run_criterion build/bin/unit-tests
run_criterion build/bin/integration-tests --jobs 4
