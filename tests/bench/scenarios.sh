# shellcheck shell=bash disable=SC2154
# What is measured. Part of run.sh, which sets the variables. Each round starts its servers afresh, and the
# contestants take turns, so that a slow minute on the machine falls on them all.

each_round() {
    local round
    for ((round = 0; round < rounds; round++)); do
        "$@"
    done
}

readonly RIVALS=('Socket echo' callwarden Redis OPA)

throughput_round() {
    local connections kinds=(echo callwarden redis opa) i
    for connections in 1 8 64; do
        for i in "${!kinds[@]}"; do
            "start_${kinds[i]}"
            measure "${RIVALS[i]}, $connections" "${kinds[i]}" --connections "$connections"
        done
    done
}

draw_chart() {
    local connections rival
    for connections in 1 8 64; do
        for rival in "${RIVALS[@]}"; do
            printf '%s\t%s\t%s\t%s\n' "$connections" "$rival" "$(median "$rival, $connections" rate)" \
                "$(figure "$rival, $connections" rate)"
        done
    done | awk -f tests/bench/chart.awk >"$chart"
}

scenario_throughput() {
    need_conda opa opa
    each_round throughput_round
    load_table 'Server, and connections with one call in flight each' \
        "${RIVALS[@]/%/, 1}" "${RIVALS[@]/%/, 8}" "${RIVALS[@]/%/, 64}"
    printf '\nOPA %s.\n' "$(opa version | sed -n 's/^Version: //p')"
    target 'Throughput at 64 connections, against Redis' "$(ratio 'callwarden, 64' 'Redis, 64' rate)" 'at least' 1.3 x
    target 'The same against OPA, which stores nothing' "$(ratio 'callwarden, 64' 'OPA, 64' rate)" 'at least' 5 x
    target 'Median latency on one connection, against the echo' \
        "$(ratio 'callwarden, 1' 'Socket echo, 1' p50)" 'at most' 1.5 x
    target 'p99.9 at 64 connections, against Redis' "$(ratio 'callwarden, 64' 'Redis, 64' p999)" 'at most' 2 x
    [[ -z $chart ]] || draw_chart
}

# against_redis SYNC APPENDFSYNC [OPTION...]: one round of each
against_redis() {
    start_callwarden --sync "$1"
    measure callwarden callwarden "${@:3}"
    start_redis "$2"
    measure Redis redis "${@:3}"
}

redis_table() {
    load_table "$1" callwarden Redis
    printf "\ncallwarden has %s times the throughput of Redis.\n" "$(show "$(ratio callwarden Redis rate)")"
}

scenario_sync() {
    each_round against_redis always always
    redis_table 'Every commit flushed to disk, 64 connections'
    target 'Throughput with every commit flushed, against Redis' "$(ratio callwarden Redis rate)" 'at least' 1.2 x
}

scenario_pipeline() {
    each_round against_redis approvals everysec --pipeline 16
    redis_table '16 calls in flight on each of 64 connections'
}

scenario_finish() {
    each_round against_redis approvals everysec --finish
    redis_table 'An outcome reported after each allow, 64 connections'
}

policy_round() {
    start_callwarden
    measure 'Basic' callwarden
    start_broker "$work/round" "$work/many-rules.yaml"
    measure 'With 1,000 rules on other tools' callwarden
    start_broker "$work/round" "$SETUPS/realistic.yaml"
    measure '20 rules and 3 limits' callwarden
}

scenario_policy() {
    local i
    cp "$SETUPS/basic.yaml" "$work/many-rules.yaml"
    for ((i = 0; i < 500; i++)); do
        echo "  - {name: named-$i, when: {tools: [tool_$i], args: {query: {contains: word$i}}}, then: deny}"
        echo "  - {name: family-$i, when: {tools: [\"service_${i}_*\"], min_amount: $i}, then: approval}"
    done >>"$work/many-rules.yaml"
    each_round policy_round
    load_table 'Policy, 64 connections' Basic 'With 1,000 rules on other tools' '20 rules and 3 limits'
    target 'Throughput with 1,000 rules on other tools, against none' \
        "$(ratio 'With 1,000 rules on other tools' Basic rate)" 'at least' 0.9 x
}

# time_client CONTESTANT COMMAND...: the command is given SOCKET CALLS, and prints microseconds a call
time_client() {
    local micros
    start_callwarden
    load callwarden --calls 1 >/dev/null
    micros=$("${@:2}" "${sockets[0]}" $((20000 / scale)))
    record "$1" echo "micros=$micros"
    stop_servers
}

clients_round() {
    time_client 'C, a bare check' "$bin/bench-client" --check-only
    time_client C "$bin/bench-client"
    time_client Node.js node tests/bench/clients/node.mjs
    time_client Python python tests/bench/clients/python.py
    time_client 'Added by the MCP proxy' "$bin/bench-mcp" "$callwarden"
}

scenario_clients() {
    local client
    build_node_client
    need_conda bench-python python=3.13 msgpack-python
    each_round clients_round
    table 'One guarded call after another' Client 'Mean µs a call' 'Range of the rounds'
    for client in 'C, a bare check' C Node.js Python 'Added by the MCP proxy'; do
        row "$client" "$(figure "$client" micros)" "$(spread "$client" micros)"
    done
    printf '\nA guarded call is a check and the report of its outcome. Only C waits for that report to be recorded.\n'
    target 'A guarded call from Node.js, against C' "$(ratio Node.js C micros)" 'at most' 2 x
    target 'A guarded call from Python, against C' "$(ratio Python C micros)" 'at most' 2 x
    target 'Time added by the MCP proxy, against a bare check' \
        "$(ratio 'Added by the MCP proxy' 'C, a bare check' micros)" 'at most' 2 x
}

stall_round() {
    start_broker "$work/round" "$SETUPS/costly.yaml"
    record denied "$bin/bench-stall" "${sockets[0]}" denied
    record held "$bin/bench-stall" "${sockets[0]}" held
    stop_servers
}

scenario_stall() {
    local name worst=0
    each_round stall_round
    table 'The costliest calls within the limits' Argument 'Judged and denied, ms' 'Stored whole for approval, ms'
    for name in $(printf '%s\n' "${!samples[@]}" | cut -d/ -f2 | sort -u); do
        row "$name" "$(figure denied "$name")" "$(figure held "$name")"
        worst=$(printf '%s\n' "$worst" "$(median held "$name")" | sort -g | tail -1)
    done
    target 'Longest that one call holds the broker' "$worst" 'at most' 100 ' ms'
}

# timed COMMAND...: prints its seconds and peak memory in place of its output
timed() {
    local start=$EPOCHREALTIME
    command time --format %M --output "$work/kibibytes" "$@" >/dev/null
    echo "seconds=$(calculate "$EPOCHREALTIME - $start") megabytes=$(calculate "$(<"$work/kibibytes") * 1024 / 1e6")"
}

replay_round() {
    record 'policy replay' timed "$callwarden" policy replay "$SETUPS/realistic.yaml" --dir "$work/history"
    record sqlite3 timed sqlite3 -readonly "$work/history/state.db" 'SELECT * FROM audit'
}

scenario_replay() {
    local reader events=$((1000000 / scale))
    start_broker "$work/history" "$SETUPS/realistic.yaml"
    fill $events
    stop_servers
    each_round replay_round
    rm -r "$work/history"
    table "Reading $(show $events) events" '' Seconds 'Peak MB'
    for reader in 'policy replay' sqlite3; do
        row "$reader" "$(figure "$reader" seconds)" "$(figure "$reader" megabytes)"
    done
    target 'Time of a replay, against reading with sqlite3' "$(ratio 'policy replay' sqlite3 seconds)" under 20 x
}

# start_timed CONTESTANT DIR: records the time from exec to the first allow
start_timed() {
    local start=$EPOCHREALTIME
    start_broker "$2" "$SETUPS/basic.yaml"
    load callwarden --calls 1 --connections 1 >/dev/null
    record "$1" echo "start=$(calculate "($EPOCHREALTIME - $start) * 1000")"
}

# Both stores exist when their start is timed: making a new one is other work.
large_round() {
    start_broker "$work/empty" "$SETUPS/basic.yaml"
    load callwarden --calls 1 --connections 1 >/dev/null
    stop_servers
    start_timed Empty "$work/empty"
    measure Empty callwarden
    rm -r "$work/empty"
    start_timed Large "$work/large"
    measure Large callwarden
}

scenario_large() {
    local events=$((10000000 / scale)) bytes
    start_broker "$work/large" "$SETUPS/basic.yaml"
    fill $events
    record Large peak_memory
    stop_servers
    bytes=$(stat --format %s "$work/large/state.db")
    each_round large_round
    rm -r "$work/large"
    load_table "A store of $(show $events) events in $(show $((events / 10))) requests, 64 connections" Empty Large
    printf '\nFrom exec to the first allow: %s ms empty (%s), %s ms large (%s). A call takes %s bytes on disk.\n' \
        "$(figure Empty start)" "$(spread Empty start)" "$(figure Large start)" "$(spread Large start)" $((bytes / events))
    target 'Throughput on the large store, against an empty one' "$(ratio Large Empty rate)" 'at least' 0.8 x
    target 'Time to start on it, against an empty one' "$(ratio Large Empty start)" 'at most' 1 x
    target 'Peak memory while filling it' "$(median Large megabytes)" under 64 ' MB'
}

memory_round() {
    start_callwarden
    load callwarden --calls 1 --connections 1 >/dev/null
    record Idle peak_memory
    load callwarden --calls 1 --connections 1 --idle $((10000 / scale)) >/dev/null
    record Connected peak_memory
    stop_servers
}

scenario_memory() {
    each_round memory_round
    target 'Memory of an idle broker' "$(median Idle megabytes)" under 10 ' MB'
    target "Memory with $(show $((10000 / scale))) idle connections" "$(median Connected megabytes)" under 64 ' MB'
}

# start_on_postgres BROKERS: each in a directory of its own, all on one new database
start_on_postgres() {
    local i
    psql --quiet "$(postgres_url "$work/postgres" postgres)" \
        -c 'SET client_min_messages = error' -c 'DROP DATABASE IF EXISTS bench' -c 'CREATE DATABASE bench' -c CHECKPOINT
    for ((i = 0; i < $1; i++)); do
        start_broker "$work/round/$i" "$SETUPS/basic.yaml" --store "$(postgres_url "$work/postgres" bench)"
    done
}

postgres_round() {
    start_callwarden
    measure SQLite callwarden
    start_on_postgres 1
    measure 'PostgreSQL, one broker' callwarden
    start_on_postgres 3
    measure 'PostgreSQL, three brokers' callwarden
    start_on_postgres 1
    measure 'PostgreSQL, one broker, one connection' callwarden --connections 1
}

scenario_postgres() {
    local brokers
    chmod a+x "$work"
    postgres_start "$work/postgres"
    each_round postgres_round
    postgres_stop "$work/postgres"
    load_table 'Store, 64 connections in all' SQLite 'PostgreSQL, '{'one broker','three brokers','one broker, one connection'}
    printf '\nPostgreSQL %s on the same machine, with its default settings: every commit is flushed to disk.\n' \
        "$(<"$work/postgres/data/PG_VERSION")"
    rm -r "$work/postgres"
    for brokers in 'one broker' 'three brokers'; do
        target "Throughput on PostgreSQL with $brokers, against SQLite" \
            "$(ratio "PostgreSQL, $brokers" SQLite rate)" 'at least' 0.25 x
    done
}
