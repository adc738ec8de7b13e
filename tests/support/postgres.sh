# shellcheck shell=bash
# A private PostgreSQL cluster in a folder, reached only by a socket there. Source need.sh first.

# postgres_control FOLDER ARGUMENT...: pg_ctl. PostgreSQL will not run as root, so root lends it to its own user.
postgres_control() {
    local folder=$1 programs as_owner=()
    shift
    programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
    ((EUID != 0)) || as_owner=(runuser -u postgres --)
    (cd "$folder" && PATH=$programs:$PATH "${as_owner[@]}" pg_ctl --silent --pgdata "$folder/data" --log "$folder/log" "$@")
}

# postgres_start FOLDER [SETTING...]: makes the cluster in a folder that others may reach, and starts it.
postgres_start() {
    local folder=$1
    shift
    need_packages postgresql
    mkdir -p "$folder"
    ((EUID != 0)) || chown postgres "$folder"
    postgres_control "$folder" initdb -o '--no-sync --auth=trust --username=callwarden --encoding=UTF8 --locale=C.UTF-8'
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$folder'" "$@" >>"$folder/data/postgresql.conf"
    postgres_control "$folder" start
}

postgres_stop() {
    [[ ! -f $1/data/postmaster.pid ]] || postgres_control "$1" stop --mode=immediate
}

# postgres_url FOLDER DATABASE
postgres_url() {
    echo "postgresql:///$2?host=$1&user=callwarden"
}
