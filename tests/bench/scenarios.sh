# shellcheck shell=bash disable=SC2154
# What is measured. Part of run.sh, which sets the variables. Each round starts its servers afresh, and the
# contestants take turns, so that a slow minute on the machine falls on them all.

each_round() {
    local round
    for ((round = 0; round < rounds; round++)); do
        "$@"
    done
}

readonly RIVALS=('Socket echo' callwarden 'Redis, always' 'Redis, everysec' OPA)

throughput_round() {
    local connections
    for connections in 1 8 64; do
        start_redis always
        measure "Redis, always, $connections" redis --connections "$connections"
        start_callwarden
        measure "callwarden, $connections" callwarden --connections "$connections"
        start_redis everysec
        measure "Redis, everysec, $connections" redis --connections "$connections"
        start_echo
        measure "Socket echo, $connections" echo --connections "$connections"
        start_opa
        measure "OPA, $connections" opa --connections "$connections"
    done
}

draw_chart() {
    local connections rival
    for connections in 1 8 64; do
        for rival in "${RIVALS[@]}"; do
            printf '%s\t%s\t%s\t%s\n' "$connections" "$rival" "$(median "$rival, $connections" rate)" \
                "$(figure "$rival, $connections" rate)"
        done
    done | awk -f tests/bench/chart.awk >"${page%.md}.svg"
}

scenario_throughput() {
    local connections rounds=$((2 * rounds - 1))
    need_conda opa opa
    each_round throughput_round
    load_table 'Server, and connections with one call in flight each' \
        "${RIVALS[@]/%/, 1}" "${RIVALS[@]/%/, 8}" "${RIVALS[@]/%/, 64}"
    printf '\nOPA %s.\n' "$(opa version | sed -n 's/^Version: //p')"
    table 'Times the throughput of Redis, with the range of the rounds' Connections 'Against always' 'Against everysec'
    for connections in 1 8 64; do
        row "$connections" "$(lead "callwarden, $connections" "Redis, always, $connections")" \
            "$(lead "callwarden, $connections" "Redis, everysec, $connections")"
    done
    [[ -z $page ]] || draw_chart
}

# against_redis LOAD [OPTION...]
against_redis() {
    start_callwarden
    measure "$1: callwarden" callwarden "${@:2}"
    start_redis always
    measure "$1: Redis, always" redis "${@:2}"
}

readonly LOADS=('16 calls in flight on each' 'An outcome after each allow')

loads_round() {
    against_redis "${LOADS[0]}" --pipeline 16
    against_redis "${LOADS[1]}" --finish
    start_callwarden --sync approvals
    measure 'One connection, with --sync approvals' callwarden --connections 1
}

scenario_loads() {
    each_round loads_round
    load_table 'Other loads, on 64 connections unless said' "${LOADS[0]}: "{callwarden,'Redis, always'} \
        "${LOADS[1]}: "{callwarden,'Redis, always'} 'One connection, with --sync approvals'
}

readonly GROWTH=('pauses 8300' 'watchers 900' 'grants 249' 'labels 1000')

growth_round() {
    local case
    for case in "${GROWTH[@]}"; do
        start_broker "$work/round" "$work/growth.yaml" --sync approvals
        record "$case" "$bin/bench-growth" "$work/round/admin.sock" "${case% *}" $((${case#* } / scale))
        stop_servers
    done
}

scenario_growth() {
    local case i
    cp "$SETUPS/growth.yaml" "$work/growth.yaml"
    for ((i = 0; i < 1000; i++)); do
        echo "  leaves_$i: {leaves: [label_$i]}"
    done >>"$work/growth.yaml"
    each_round growth_round
    table 'A lone call without its flush, beside things that do not concern it' 'In the broker' 'Median µs without' 'With them'
    for case in "${GROWTH[@]}"; do
        row "$(show $((${case#* } / scale))) ${case% *}" "$(figure "$case" before)" "$(figure "$case" after)"
    done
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
}

# time_client CONTESTANT COMMAND...: the command is given SOCKET CALLS, and prints microseconds a call
time_client() {
    local micros
    start_callwarden
    load callwarden --calls 1 >/dev/null
    micros=$("${@:2}" "${sockets[0]}" $((2000 / scale + 10)))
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
}

stall_round() {
    start_broker "$work/round" "$SETUPS/costly.yaml"
    record denied "$bin/bench-stall" "${sockets[0]}" denied
    record held "$bin/bench-stall" "${sockets[0]}" held
    stop_servers
}

scenario_stall() {
    local name
    each_round stall_round
    table 'The costliest calls within the limits' Argument '16 MiB, denied, ms' '4 MiB, for approval, ms'
    for name in $(printf '%s\n' "${!samples[@]}" | cut -d/ -f2 | sort -u); do
        row "$name" "$(figure denied "$name")" "$(figure held "$name")"
    done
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
    local reader events=$((200000 / scale))
    start_broker "$work/history" "$SETUPS/realistic.yaml"
    fill $events
    stop_servers
    each_round replay_round
    rm -r "$work/history"
    table "Reading $(show $events) events" '' Seconds 'Peak MB'
    for reader in 'policy replay' sqlite3; do
        row "$reader" "$(figure "$reader" seconds)" "$(figure "$reader" megabytes)"
    done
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
    local events=$((2000000 / scale)) bytes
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
    printf 'The broker held at most %s MB while it filled the store.\n' "$(figure Large megabytes)"
}

memory_round() {
    start_callwarden
    load callwarden --calls 1 --connections 1 >/dev/null
    record Idle peak_memory
    load callwarden --calls 1 --connections 1 --idle $((10000 / scale)) >/dev/null
    record Connected peak_memory
    stop_servers
    start_callwarden
    load callwarden --pipeline 16 >/dev/null
    record Busy peak_memory
    stop_servers
}

scenario_memory() {
    each_round memory_round
    table Memory Broker 'Peak MB'
    row Idle "$(figure Idle megabytes)"
    row '16 calls in flight on each of 64 connections' "$(figure Busy megabytes)"
    row "$(show $((10000 / scale))) idle connections" "$(figure Connected megabytes)"
}
