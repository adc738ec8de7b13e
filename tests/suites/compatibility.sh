#!/usr/bin/env bash
# What was stored by a release still opens, whole: a kept store of each format and kind.
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
# shellcheck source=tests/support/postgres.sh
source tests/support/postgres.sh
need_packages jq sqlite3

CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
kept=tests/compatibility
work=$(mktemp -d /tmp/callwarden-compatibility.XXXXXX)
unset "${!CALLWARDEN_@}"
export CALLWARDEN CALLWARDEN_DIR=$work PATH=${CALLWARDEN%/*}:$PATH
trap 'jobs -p | xargs -r kill; wait; postgres_stop "$work/cluster"; rm -rf "$work"' EXIT

# With no argument, the script runs itself once for each kind of store.
store=${1-}
if [[ ! $store ]]; then
    "$0" sqlite
    "$0" postgres
    exit
fi

# answers EXPECTED TOOL [OPTION...]: the code of a refusal, or "allow" and the call's count.
answers() {
    local answer
    answer=$(callwarden check --json "${@:2}" | jq -r '.code // "\(.decision) \(.count)"') || true
    [[ $answer == "$1" ]] || { echo "check ${*:2}: expected $1, got $answer" >&2 && return 1; }
}

# mail EXPECTED TO [OPTION...]: the call of make-store.sh, spelt another way.
mail() {
    answers "$1" send_email --request mail --agent clerk --user customer "${@:3}" \
        --args "{\"password\": \"hidden\", \"body\": [\"Gr\\u00fc\\u00dfe\", 1.50, null], \"to\": \"$2\"}"
}

approval_to() {
    callwarden approvals --all --json | jq -er --arg to "$1" 'first(.[] | select((.args | fromjson).to == $to)).id'
}

restore_store() {
    if [[ $store == sqlite ]]; then
        cp "$1/state.db" "$work"
        return
    fi
    chmod a+x "$work"
    postgres_start "$work/cluster" 'fsync = off'
    CALLWARDEN_STORE=$(postgres_url "$work/cluster" postgres)
    export CALLWARDEN_STORE
    psql --quiet --set ON_ERROR_STOP=1 --file "$1/postgres.sql" "$CALLWARDEN_STORE" >/dev/null
}

# The digest in a counter's key is now made with the store's own key.
without_digests() {
    sed -E 's/(""args"":"")[0-9a-f]+/\1/'
}

# A view may have gained columns, and the trail the events of this start.
test_a_store_of_format_1_opens_whole() {
    local rows view
    cp $kept/format-1/policy.yaml "$work"
    restore_store $kept/format-1
    callwarden serve 2>"$work/log" &
    eventually callwarden status || { cat "$work/log" && return 1; }
    for rows in "$kept"/format-1/*.csv; do
        view=$(basename "$rows" .csv)
        [[ $view != audit ]] || view+=" WHERE id <= $(tail -1 "$rows" | cut -d, -f1)"
        callwarden sql --csv "SELECT $(head -1 "$rows") FROM $view ORDER BY 1, 2" | without_digests |
            diff -u <(without_digests <"$rows") -
    done
}

test_counts_go_on_though_their_events_were_pruned() {
    answers 'allow 3' search --request counted
    answers MAX_CALLS_EXCEEDED search --request counted
    answers 'allow 1' search --request forgotten
}

test_limits_remember() {
    [[ $(callwarden sql 'SELECT key FROM limit_usage') != *86dbdce9* ]]
    answers LIMIT_EXCEEDED refund --args '{"order": 7.0}'
    answers 'allow 1' refund --args '{"order": 8}'
    answers LIMIT_EXCEEDED pay --agent billing --args '{"amount": 4000.750001}'
    answers APPROVAL_REQUIRED pay --agent billing --args '{"amount": 4000.75}'
}

test_labels_hold() {
    answers RULE_DENIED post --session tainted
    answers RULE_DENIED post --request browsing
    answers 'allow 1' post --session clean
}

test_old_approvals_and_grants_have_the_new_columns() {
    callwarden approvals "$(approval_to used)" --json | jq -e '.used_at >= .decided_at and .requirement == "approval"' >/dev/null
    callwarden grants --json | jq -e 'length > 0 and all(.uses_free == .uses_left and .amount_free == .amount_left)' >/dev/null
}

test_approvals_are_still_bound_to_their_calls() {
    mail APPROVAL_ALREADY_USED used --approval "$(approval_to used)"
    mail APPROVAL_REJECTED rejected
    mail APPROVAL_MISMATCH other --approval "$(approval_to approved)"
    mail 'allow 2' approved
    mail APPROVAL_PENDING pending --approval "$(approval_to pending)"
    callwarden approve "$(approval_to pending)" >/dev/null
    mail 'allow 3' pending
    [[ $(callwarden sql --csv 'SELECT verdict FROM votes' | tail -n +2) == approved ]]
}

test_grants_have_only_what_was_left() {
    answers APPROVAL_REQUIRED pay --request granted --agent treasury --args '{"amount": 1799.51}'
    answers 'allow 2' pay --request granted --agent treasury --args '{"amount": 1799.5}'
    answers APPROVAL_REQUIRED send_email --session revoked
}

test_a_pause_holds_until_it_is_lifted() {
    answers PAUSED search --agent rogue-1
    callwarden resume --agent 'rogue-*' >/dev/null
    answers 'allow 1' search --agent rogue-1
}

test_the_chain_runs_from_the_old_events_through_the_new() {
    callwarden verify --head "$(<$kept/format-1/head)" >/dev/null
}

test_old_rows_can_be_masked_and_then_erased() {
    echo 'redact: [to]' >>"$work/policy.yaml"
    callwarden reload >/dev/null
    callwarden erase --secrets >/dev/null
    callwarden approvals --all --json | jq -e 'map(select(.request_id == "mail").args | fromjson.to) | unique == ["[redacted]"]' >/dev/null
    callwarden erase --request mail >/dev/null
    [[ $(callwarden sql --csv 'SELECT args FROM audit UNION ALL SELECT args FROM approvals') != *Grüße* ]]
    [[ $store != sqlite || $(cat "$work"/state.db* | grep -ca Grüße) == 0 ]]
    callwarden verify --json --head "$(<$kept/format-1/head)" | jq -e '.ok and .unproven_through > 0' >/dev/null
}

test_an_erased_old_row_is_still_proof_against_change() {
    local id change
    [[ $store == sqlite ]] || return 0 # it alters a copy of the file
    id=$(callwarden sql --json "SELECT min(id) AS id FROM audit WHERE erasure = 'erased'" | jq '.[0].id')
    for change in "tool = 'x' WHERE id = $id" "args = '1' WHERE id = $id" "erasure = 'erased' WHERE id = $id - 1"; do
        rm -f "$work"/copy.db*
        callwarden backup "$work/copy.db" >/dev/null
        sqlite3 "$work/copy.db" "UPDATE events SET $change"
        [[ $(callwarden verify "$work/copy.db") == *'no audit.erased event accounts for that'* ]]
    done
}

run_tests "compatibility-$store"
