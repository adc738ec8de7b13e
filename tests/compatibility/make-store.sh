#!/usr/bin/env bash
# make-store.sh FOLDER URL has the built broker make a store with a little of everything, to keep when a format is released.
# The folder gets the store, its policy, and what its views showed. A kept store is never made again.
set -euo pipefail
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
# Nothing of this machine may get in: not its name, a user or a path.
(($$ == 1)) || exec unshare --map-root-user --uts --mount --pid --fork --kill-child --mount-proc "$0" "$@"
hostname host
mount -t tmpfs tmpfs /mnt

mkdir "$1"
kept=$(realpath "$1")
unset "${!CALLWARDEN@}"
export PATH=$PWD/build/bin:$PATH CALLWARDEN_DIR=/mnt

# What must still be live when a later version reads it lasts for 99 years.
cat >/mnt/policy.yaml <<'END'
deny: [delete_database]
require_approval: [send_email]
max_calls_per_request: 3
tools:
  pay: {amount_arg: amount, currency: USD}
  fetch_page: {leaves: [web]}
rules:
  - {name: large, when: {min_amount: 1000}, then: approval}
  - {name: post-after-web, when: {tools: [post], labels: [web]}, then: deny}
limits:
  - {name: spend, when: {tools: [pay]}, per: [agent], max_amount: 5000, currency: USD, window: 36135d}
  - {name: once, when: {tools: [refund]}, per: [args], max_calls: 1}
approvals: {pending_for: 36135d, valid_for: 36135d}
END

serve() {
    callwarden serve "$@" &
    broker=$!
    eventually callwarden status
}

stop() {
    kill "$broker"
    wait "$broker"
}

# mail TO prints the id of the approval that the call opens or spends.
mail() {
    local args="{\"to\": \"$1\", \"body\": [\"Grüße\", 1.5, null], \"password\": \"hidden\"}"
    { callwarden check send_email --request mail --agent clerk --user customer --args "$args" --json || true; } |
        jq -er .approval_id
}

history_that_is_pruned() {
    callwarden check search --request forgotten
    callwarden check search --request counted
    callwarden check search --request counted
    callwarden check refund --request forgotten --args '{"order": 7}'
    callwarden check pay --request forgotten --agent billing --args '{"amount": 999.25}'
    callwarden check fetch_page --request forgotten --session tainted
}

history_that_is_kept() {
    callwarden run shell --request counted --session tainted -- true
    callwarden check --model small-model --request counted --amount 0.000125
    callwarden check fetch_page --request browsing
    callwarden check delete_database --request browsing || [[ $? == 1 ]]
    mail pending
    callwarden approve "$(mail approved)" --by approver --note 'as agreed'
    callwarden reject "$(mail rejected)" --by approver
    callwarden approve "$(mail used)"
    mail used
    callwarden grant --request granted --tiers large --uses 2 --max-amount 3000 --currency USD
    callwarden check pay --request granted --agent treasury --args '{"amount": 1200.5}'
    callwarden revoke "$(callwarden grant --session revoked --json | jq -er .id)"
    callwarden pause --agent 'rogue-*' --by operator --note 'under review'
}

serve
history_that_is_pruned
sleep 20
history_that_is_kept
stop
serve --retain 15s
eventually sh -c 'callwarden audit --types audit.pruned | grep audit.pruned'
stop

cp /mnt/policy.yaml "$kept"
callwarden backup "$kept/state.db"
chmod 644 "$kept/state.db"
callwarden verify --json | jq -er .head.hash >"$kept/head"
for view in audit approvals call_counts grants limit_usage policy_texts; do
    callwarden sql --csv "SELECT * FROM $view ORDER BY 1, 2" >"$kept/$view.csv"
done

# The same store on PostgreSQL. The URL is that of an empty database.
callwarden migrate --to "$2"
pg_dump --no-owner --no-privileges "$2" | grep -vE '^(--|\\(un)?restrict|$)' >"$kept/postgres.sql"
