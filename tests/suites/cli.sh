#!/usr/bin/env bash
# The demo, the C example, the library's exports, and the examples on the pages for the command line and for C.
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
need_packages jq procps

CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
lib=$(dirname "$CALLWARDEN")/../lib
work=$(mktemp -d /tmp/callwarden-cli.XXXXXX)
export CALLWARDEN CALLWARDEN_DIR=$work PATH=${CALLWARDEN%/*}:$PATH
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT

compile() {
    local sanitizers=()
    [[ $(readelf -d "$lib/libcallwarden.so") != *libasan* ]] || sanitizers=("-fsanitize=address,undefined")
    cc -std=c99 -pedantic -Wall -Wextra -Werror "${sanitizers[@]}" -Iclient/c -o "$work/example" "$@" \
        -L"$lib" -Wl,-rpath,"$lib" -lcallwarden
}

test_the_command_line_page() {
    run_console_blocks docs/cli.md
}

# Runs a page against a broker of its own, with the page's policy.
run_page_alone() {
    local page=docs/$1.md dir=$work/$1 broker
    mkdir -m 700 "$dir"
    blocks "$page" yaml >"$dir/policy.yaml"
    callwarden serve --dir "$dir" 2>"$dir/log" &
    broker=$!
    eventually callwarden status --dir "$dir"
    CALLWARDEN_DIR=$dir run_console_blocks "$page"
    kill "$broker"
    wait "$broker"
}

test_the_budgets_page() {
    run_page_alone budgets
}

# From its first command on, as a new user who has set no variable.
test_the_rollout_page() (
    local page=$PWD/docs/rollout.md
    unset CALLWARDEN_DIR XDG_STATE_HOME
    mkdir "$work/rollout"
    cd "$work/rollout"
    trap 'jobs -p | xargs -r kill; wait' EXIT
    declare -x HOME=$PWD
    eval "$(blocks "$page" sh 1)" &>log
    eventually callwarden status
    run_console_blocks "$page"
)

test_the_provenance_page() {
    run_page_alone provenance
}

test_the_library_page() {
    local n
    for n in $(seq "$(grep -c '^```c$' docs/c-api.md)"); do
        blocks docs/c-api.md c "$n" >"$work/example.c"
        compile "$work/example.c"
        "$work/example" | diff -u <(blocks docs/c-api.md text "$n") -
    done
}

test_the_event_loop_example() {
    compile client/examples/event_loop.c -levent_core
    "$work/example" search delete_database | diff -u <(printf 'search: ran\ndelete_database: TOOL_DENIED\n') -
}

test_the_library_exports_its_header_and_nothing_else() {
    diff -u <(cc -E -P client/c/callwarden.h | grep -v '^typedef' | grep -oP 'callwarden_\w+(?=\()' | sort) \
        <(nm -D --defined-only --format=just-symbols "$lib/libcallwarden.so" | sort)
    [[ $(readelf -d "$lib/libcallwarden.so") == *"soname: [libcallwarden.so.0]"* ]]
}

test_the_demo() {
    CALLWARDEN_STORE="postgresql:///not-for-the-demo?host=$work" client/examples/demo.sh >"$work/demo"
    count 3 'ran: search' "$work/demo"
    count 3 'worker . .*MAX_CALLS_EXCEEDED' "$work/demo"
    count 1 'ran: paid' "$work/demo"
    count 1 'worker . .*APPROVAL_ALREADY_USED' "$work/demo"
    count 0 'ran: deleted' "$work/demo"
    count 1 'search +tool.executed +3$' "$work/demo"
}

test_the_demo_leaves_a_console_open_and_then_nothing_behind() {
    client/examples/demo.sh --ui >"$work/demo" 2>&1 &
    local demo=$! dir status=0
    eventually grep -q 'http://127.0.0.1' "$work/demo"
    dir=$(tr '\0' '\n' <"/proc/$(pgrep -P "$demo" -f ' ui$')/environ" | sed -n 's/^CALLWARDEN_DIR=//p')
    eventually sh -c "callwarden approvals --dir $dir --json | jq -e 'length == 3'"
    callwarden grant --dir "$dir" --request ticket-4712 >/dev/null
    eventually grep -q 'refunds: ran: paid 1800' "$work/demo"
    kill "$demo"
    wait "$demo" || status=$?
    [[ $status == 143 && ! -e $dir ]]
}

blocks docs/cli.md yaml >"$work/policy.yaml"
callwarden serve 2>"$work/log" &
eventually callwarden status
# The first expects a broker that has decided nothing yet.
for test in test_the_command_line_page test_the_library_page test_the_event_loop_example \
    test_the_budgets_page test_the_rollout_page \
    test_the_provenance_page test_the_library_exports_its_header_and_nothing_else test_the_demo \
    test_the_demo_leaves_a_console_open_and_then_nothing_behind; do
    echo "cli: ${test//_/ }"
    $test
done
