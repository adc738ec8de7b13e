#!/usr/bin/env bash
# Prints today's public names, in the form of names.txt. That file pins only those that a released manual shows.
# Run it from the repository root.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
need_packages python3-msgpack

callwarden=${CALLWARDEN:-build/bin/callwarden}
unset CALLWARDEN_STORE
dir=$(mktemp -d /tmp/callwarden-names.XXXXXX)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$dir"' EXIT

c_symbols() {
    nm -D --defined-only --format=just-symbols "${callwarden%/*}/../lib/libcallwarden.so" | sed 's/^/c /'
}

view_columns() {
    local view
    for view in audit approvals call_counts grants limit_usage policy_texts; do
        "$callwarden" sql --dir "$dir" --csv "SELECT * FROM $view LIMIT 0" | tr -d '\r' | tr , '\n' | sed "s/^/sql $view./"
    done
}

commands_and_flags() {
    local command
    { echo && broker/packaging/commands.sh "$callwarden"; } | while read -ra command; do
        "$callwarden" "${command[@]}" --help | sed -nE "/^Options:\$/,\$ s/^  (--[a-z-]+) .*/cli ${command[*]} \\1/p"
    done | tr -s ' '
}

methods_and_python_exports() {
    PYTHONPATH=client/python/src /usr/bin/python3 -B - "$dir" <<'END'
import socket, sys
import callwarden, msgpack

for role, path in ("agent", "agent/agent.sock"), ("admin", "admin.sock"):
    with socket.socket(socket.AF_UNIX) as broker:
        broker.connect(f"{sys.argv[1]}/{path}")
        broker.sendall(msgpack.packb([0, 1, "hello", []]))
        for method in next(msgpack.Unpacker(broker.makefile("rb", 0)))[3]["methods"]:
            print("method", role, method)
for name in callwarden.__all__:
    getattr(callwarden, name)
    print("python", name)
END
}

# Asks the compiler, since types are exports too.
node_exports() (
    cd client/node
    node <<'END'
const ts = require("typescript");
const entries = Object.entries(require("./package.json").exports).filter(([, entry]) => entry.types);
const program = ts.createProgram(entries.map(([, entry]) => entry.types), { module: ts.ModuleKind.NodeNext, types: [] });
const checker = program.getTypeChecker();
for (const [path, { types }] of entries)
  for (const { name } of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(types))))
    console.log("node", path.replace(".", "callwarden"), name);
END
)

build_node_client
"$callwarden" serve --dir "$dir" 2>"$dir/log" &
eventually "$callwarden" status --dir "$dir"
{
    c_symbols
    view_columns
    commands_and_flags
    methods_and_python_exports
    node_exports
} | LC_ALL=C sort
