#!/usr/bin/env bash
# A stock MessagePack-RPC client gets a decision: Neovim runs the example of docs/protocol.md.
set -euo pipefail
source tests/support/need.sh
need_packages neovim

callwarden=${CALLWARDEN:-build/bin/callwarden}
dir=$(mktemp -d)
trap 'kill "$broker"; wait "$broker"; rm -rf "$dir"' EXIT

block() {
    awk -v fence="\`\`\`$1" '$0 == "```" && inside { exit } inside { print } $0 == fence { inside = 1 }' docs/protocol.md
}
block yaml >"$dir/policy.yaml"
block lua >"$dir/example.lua"

"$callwarden" serve --dir "$dir" 2>"$dir/log" &
broker=$!
for _ in {1..600}; do
    "$callwarden" status --dir "$dir" >/dev/null 2>&1 && break
    sleep 0.1
done

expected=$(sed -n 's/.*--> //p' "$dir/example.lua")
said=$(CALLWARDEN_SOCKET=$dir/agent/agent.sock XDG_CACHE_HOME=$dir XDG_STATE_HOME=$dir \
    timeout 60 nvim --clean --headless -c "luafile $dir/example.lua" -c 'quitall!' 2>&1 </dev/null)
if [[ -z $expected || $said != "$expected" ]]; then
    echo "Neovim said <$said>, expected <$expected>" >&2
    cat "$dir/log" >&2
    exit 1
fi
echo "neovim: $said"
