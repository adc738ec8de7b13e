#!/usr/bin/env bash
# The same tests with AddressSanitizer and UndefinedBehaviorSanitizer, in the broker and the command too.
set -euo pipefail
# shellcheck source=tests/support/criterion.sh
source tests/support/criterion.sh

cmake -S . -B build/sanitized -G Ninja -DCMAKE_BUILD_TYPE=Debug -DCALLWARDEN_TESTS=ON -DCALLWARDEN_SANITIZE=ON >/dev/null
cmake --build build/sanitized --parallel "$(nproc)" -- --quiet
run_criterion build/sanitized/bin/unit-tests
run_criterion build/sanitized/bin/integration-tests --jobs 4
