#!/usr/bin/env bash
# The program in docs/sql.md, which shares no code with the broker, works out the same hashes.
set -euo pipefail
source tests/support/need.sh
need_packages python3-msgpack

callwarden=${CALLWARDEN:-build/bin/callwarden}
CALLWARDEN_DIR=$(mktemp -d /tmp/callwarden-chain.XXXXXX)
export CALLWARDEN_DIR
trap 'jobs -p | xargs -r kill; wait; rm -rf "$CALLWARDEN_DIR"' EXIT

recipe() {
    /usr/bin/python3 -c "$(awk '/^```/ { inside = $0 == "```python"; next } inside' docs/sql.md)"
}

trail() {
    "$callwarden" sql --json 'SELECT * FROM audit JOIN audit_chain USING (id) ORDER BY id'
}

echo 'tools: {pay: {amount_arg: amount}}' >"$CALLWARDEN_DIR/policy.yaml"
"$callwarden" serve 2>"$CALLWARDEN_DIR/log" &
until "$callwarden" status &>/dev/null; do
    kill -0 $!
    sleep 0.05
done
for size in 1 40 300 20000; do
    "$callwarden" check pay --request r --agent Zoë \
        --args "{\"amount\": $size.07, \"memo\": \"\\u0000\\n$(printf "%${size}s")\"}" >/dev/null
done
"$callwarden" run build --request r -- true
"$callwarden" pause --all --by ops --note 'for now' >/dev/null

head=$(trail | recipe)
"$callwarden" verify | grep -x "Head: event 8, hash $head"
[[ $(trail | sed 's/Zoë/Zoe/' | recipe 2>&1) == 'event 2 does not match its hash' ]]
