# shellcheck shell=bash

# run_criterion PROGRAM [OPTION...]. The runner can hang, and is content with no test at all.
run_criterion() {
    local log status=0
    log=$(mktemp)
    # Criterion lets a leak or undefined behaviour pass unless these make it fatal.
    ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
        timeout "${CRITERION_SECONDS:-600}" "$@" 2>&1 | tee "$log" || status=$?
    grep -q 'Tested: [1-9].*Failing: 0 | Crashing: 0' "$log" || status=1
    rm -f "$log"
    return "$status"
}
