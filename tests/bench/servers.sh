# shellcheck shell=bash disable=SC2154
# Starts and stops what is measured. Part of run.sh, which sets the variables.

readonly SETUPS=$PWD/tests/bench/setups
server_pids=()
sockets=()

# launch SOCKET COMMAND...: bench-load waits for the socket, so this need not.
launch() {
    sockets+=("$1")
    "${@:2}" >>"$work/servers.log" 2>&1 &
    server_pids+=($!)
}

# Also empties $work/round, and flushes the disk so that no round pays for the writes of the one before.
stop_servers() {
    local pid ended_early=0
    for pid in "${server_pids[@]}"; do
        kill "$pid" 2>/dev/null || { echo "A server ended early:" && tail "$work/servers.log" && ended_early=1; } >&2
        wait "$pid" || true
    done
    server_pids=() sockets=()
    rm -rf "$work/round"
    sync --file-system "$work"
    return $ended_early
}

# start_broker DIR POLICY [OPTION...]
start_broker() {
    launch "$1/agent/agent.sock" "$callwarden" serve --dir "$1" --policy "$2" "${@:3}"
}

start_callwarden() {
    start_broker "$work/round" "$SETUPS/basic.yaml" "$@"
}

start_echo() {
    mkdir "$work/round"
    launch "$work/round/socket" "$bin/bench-echo" "$work/round/socket"
}

# start_redis APPENDFSYNC
start_redis() {
    mkdir "$work/round"
    launch "$work/round/socket" redis-server "$SETUPS/redis.conf" --dir "$work/round" \
        --unixsocket "$work/round/socket" --appendfsync "$1"
}

start_opa() {
    mkdir "$work/round"
    launch "$work/round/socket" opa run --server --addr "unix://$work/round/socket" --skip-version-check \
        --log-level error "$SETUPS/basic.rego"
}

# load KIND [OPTION...]: runs bench-load against the servers that are up
load() {
    "$bin/bench-load" --seconds "$seconds" --warmup "$warmup" "${@:2}" "$1" "${sockets[@]}"
}

# measure CONTESTANT KIND [OPTION...]: one round on the servers that are up, which it then stops
measure() {
    record "$1" load "${@:2}"
    stop_servers
}

# fill CALLS: makes so many calls to the broker that is up, as fast as it takes them
fill() {
    echo "$scenario: making $(show "$1") calls" >&2
    load callwarden --calls "$1" --pipeline 16 >&2
}

# The most that the first server has had resident.
peak_memory() {
    awk '/^VmHWM/ { print "megabytes=" $2 * 1024 / 1e6 }' "/proc/${server_pids[0]}/status"
}
