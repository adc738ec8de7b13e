#!/usr/bin/env bash
# A real broker and real worker processes on one request, in a directory that is removed afterwards.
# With --ui it ends by leaving the web console open on workers that wait for a person.
set -euo pipefail

if [[ $# -gt 1 || ${1---ui} != --ui ]]; then
    echo "Usage: ./run demo [--ui]" >&2
    exit 2
fi

# It talks to its own broker and store, and no other.
unset CALLWARDEN_STORE CALLWARDEN_SOCKET CALLWARDEN_ADMIN_SOCKET
callwarden=${CALLWARDEN:-build/bin/callwarden}
CALLWARDEN_DIR=$(mktemp -d /tmp/callwarden-demo.XXXXXX)
export CALLWARDEN_DIR CALLWARDEN_REQUEST_ID=ticket-4711

clean_up() {
    local running
    mapfile -t running < <(jobs -p)
    ((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
    wait
    rm -rf "$CALLWARDEN_DIR"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

heading() {
    if [[ -t 1 && -z ${NO_COLOR-} ]]; then printf '\n\033[1m%s\033[0m\n' "$1"; else printf '\n%s\n' "$1"; fi
}

# show LABEL STATUS COMMAND...: prints what it says. Any other exit status ends the demo.
show() {
    local label=$1 expected=$2 said status=0
    shift 2
    said=$("$callwarden" "$@" 2>&1) || status=$?
    said=${said%%$'\n'*}
    printf '  %-9s %s\n' "$label" "${said#callwarden: }"
    [[ $status == @($expected) ]] || { echo "The demo expected exit status $expected, not $status." >&2 && exit 1; }
}

start_broker() {
    "$callwarden" serve 2>"$CALLWARDEN_DIR/log" &
    broker=$!
    until "$callwarden" status &>/dev/null; do
        kill -0 "$broker" 2>/dev/null || { cat "$CALLWARDEN_DIR/log" >&2 && exit 1; }
        sleep 0.02
    done
}

value_of() {
    "$callwarden" sql --csv "$1" | tail -n 1
}

search() {
    show "worker $1" "$2" run search --agent "worker-$1" -- echo "ran: search"
}

pay() {
    show "worker 1" "$1" run pay --agent worker-1 --amount 5000 --currency USD "${@:2}" -- echo "ran: paid 5000 USD"
}

share_a_limit() {
    local workers=() worker
    for worker in 1 2 3 4 5; do
        search "$worker" '0|126' &
        workers+=($!)
    done
    for worker in "${workers[@]}"; do wait "$worker"; done
}

approve_once() {
    local approval
    pay 126
    approval=$(value_of "SELECT id FROM approvals WHERE status = 'pending'")
    show approver 0 approve "$approval" --by approver
    pay 0 --approval "$approval"
    pay 126 --approval "$approval"
}

survive_a_crash() {
    { kill -9 "$broker" && wait "$broker"; } 2>/dev/null || true
    start_broker
    search 6 126
}

# wait_for_a_person TOOL REQUEST AGENT DEED OPTION...
wait_for_a_person() {
    "$callwarden" run "$1" --request "$2" --agent "$3" --wait 1h "${@:5}" -- echo "ran: $4" \
        &> >(sed -u -e '/waiting up to/d' -e 's/^callwarden: //' -e "s/^/  $3: /") &
}

open_console() {
    wait_for_a_person pay ticket-4712 refunds "paid 1800 USD" --amount 1800 --currency USD --irreversible
    wait_for_a_person pay ticket-4713 purchasing "paid 24000 USD" --amount 24000 --currency USD
    wait_for_a_person send_email ticket-4714 support "sent the weekly report" --data-class confidential
    "$callwarden" ui &
    wait $!
}

cat >"$CALLWARDEN_DIR/policy.yaml" <<'POLICY'
deny: [delete_database]
require_approval: [send_email]
max_calls_per_request: 3
rules: [{name: large, when: {min_amount: 1000}, then: approval}]
POLICY
start_broker
heading "A broker is running with this policy"
sed 's/^/  /' "$CALLWARDEN_DIR/policy.yaml"

heading "1. Five processes search at once, in one request: the limit of 3 holds across them"
share_a_limit

heading "2. A denied tool does not run"
show "worker 1" 126 run delete_database --agent worker-1 -- echo "ran: deleted everything"

heading "3. A large payment waits for a person, runs once, and cannot be replayed"
approve_once

heading "4. kill -9 the broker and start it again: the count is still there"
survive_a_crash

heading "5. The request's history, from SQL"
"$callwarden" sql "SELECT tool, type, code, count(*) AS events FROM audit
    WHERE request_id = '$CALLWARDEN_REQUEST_ID' GROUP BY tool, type, code ORDER BY min(id)" | sed 's/^/  /'
"$callwarden" verify | sed -n '1s/^/  /p'

if [[ $# -eq 1 ]]; then
    heading "6. Three workers now wait for you in the console. Ctrl-C ends the demo"
    open_console
fi
