# shellcheck shell=bash disable=SC2154
# The scenarios on PostgreSQL. Part of run.sh, which sets the variables.

start_cluster() {
    chmod a+x "$work"
    postgres_start "$work/postgres"
}

remove_cluster() {
    postgres_stop "$work/postgres"
    printf '\nPostgreSQL %s on the same machine, with its default settings: every commit is flushed to disk.\n' \
        "$(<"$work/postgres/data/PG_VERSION")"
    rm -r "$work/postgres"
}

new_database() {
    psql --quiet "$(postgres_url "$work/postgres" postgres)" \
        -c 'SET client_min_messages = error' -c 'DROP DATABASE IF EXISTS bench WITH (FORCE)' -c 'CREATE DATABASE bench' -c CHECKPOINT
}

# start_hosts COUNT POLICY FOLDER: brokers with a directory each, which reach the database by the socket in that folder
start_hosts() {
    local i name
    for ((i = 0; i < $1; i++)); do
        name=host-${#server_pids[@]}
        start_broker "$work/round/$name" "$SETUPS/$2" --host "$name" --store "$(postgres_url "$3" bench)"
        "$bin/bench-load" --calls 1 --connections 1 callwarden "${sockets[-1]}" >/dev/null
    done
}

# start_distant_hosts COUNT MILLISECONDS: each round trip to the database takes that much longer
start_distant_hosts() {
    local folder=$work/round/$2-ms
    mkdir -p "$folder"
    "$bin/bench-delay" "$folder/.s.PGSQL.5432" "$work/postgres/.s.PGSQL.5432" "${2}000" &
    server_pids+=($!)
    until [[ -S $folder/.s.PGSQL.5432 ]]; do sleep 0.01; done
    start_hosts "$1" fleet.yaml "$folder"
}

# measure_on_postgres CONTESTANT BROKERS [OPTION...]
measure_on_postgres() {
    new_database
    start_hosts "$2" basic.yaml "$work/postgres"
    measure "$1" callwarden "${@:3}"
}

postgres_round() {
    start_callwarden
    measure SQLite callwarden
    measure_on_postgres 'PostgreSQL, one broker' 1
    measure_on_postgres 'PostgreSQL, three brokers' 3
    measure_on_postgres 'PostgreSQL, one broker, one connection' 1 --connections 1
}

scenario_postgres() {
    start_cluster
    each_round postgres_round
    load_table 'Store, 64 connections in all' SQLite 'PostgreSQL, '{'one broker','three brokers','one broker, one connection'}
    remove_cluster
}

# measure_hosts CONTESTANT: each of the hosts that are up makes 10 calls a second, however slow the answers
measure_hosts() {
    measure "$1" callwarden --connections ${#sockets[@]} --rate 10 --pipeline 128 --seconds "$(calculate "3 * $seconds")"
}

fleet_round() {
    local hosts
    for hosts in 2 "$fleet_size"; do
        new_database
        start_distant_hosts "$hosts" 1
        measure_hosts "$hosts hosts"
    done

    new_database
    start_distant_hosts 8 1
    start_distant_hosts 1 100
    "$bin/bench-load" --connections 8 --seconds 600 callwarden "${sockets[-1]}" &
    # It is stopped first, and a load that ended early fails the run there.
    server_pids=($! "${server_pids[@]}")
    unset 'sockets[-1]'
    measure_hosts '8 hosts, beside a busy one 100 ms away'
}

scenario_fleet() {
    local contestant fleet_size=$((scale == 1 ? 48 : 4))
    start_cluster
    each_round fleet_round
    table 'Hosts 1 ms from PostgreSQL, each charging one budget 10 times a second' '' 'Median µs' 'Range of the rounds' 'p95 µs'
    for contestant in '2 hosts' "$fleet_size hosts" '8 hosts, beside a busy one 100 ms away'; do
        row "$contestant" "$(figure "$contestant" p50)" "$(spread "$contestant" p50)" "$(figure "$contestant" p95)"
    done
    printf '\nWith %s hosts a call takes %s times as long as with 2.\n' "$fleet_size" "$(show "$(ratio "$fleet_size hosts" '2 hosts' p50)")"
    remove_cluster
}
