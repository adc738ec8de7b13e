#!/usr/bin/env bash
# The benchmark still runs, and would notice a refusal. No figure is judged here.
set -euo pipefail
callwarden=${CALLWARDEN:-build/bin/callwarden}
work=$(mktemp -d /tmp/callwarden-bench.XXXXXX)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT

cp docs/performance.md "$work/page.md"
tests/bench/run.sh --quick --page "$work/page.md" loads policy provenance growth hook replay large memory postgres fleet \
    >"$work/tables" 2>"$work/log" || { cat "$work/log" && exit 1; }
[[ $(grep -c '^### ' "$work/page.md") == 12 && $(grep -c '<rect' "$work/page.svg") == 16 ]]

echo 'max_calls_per_request: 9' >"$work/policy.yaml"
"$callwarden" serve --dir "$work" 2>/dev/null &
load=("${callwarden%/*}/bench-load" --connections 1 callwarden "$work/agent/agent.sock")
"${load[@]}" --calls 9 --finish | grep '^calls=9 '
if "${load[@]}" --calls 10 2>"$work/log"; then
    echo 'bench-load took a refusal for an allow' >&2 && exit 1
fi
grep -o MAX_CALLS_EXCEEDED "$work/log"
