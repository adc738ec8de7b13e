# shellcheck shell=bash disable=SC2154
# Samples, their medians, and the Markdown that shows them. Part of run.sh, which sets the variables.

declare -A samples

forget_samples() {
    samples=()
}

# record CONTESTANT COMMAND...: the command prints METRIC=VALUE words, and each is kept as a sample.
record() {
    local contestant=$1 output pair
    shift
    output=$("$@")
    echo "$scenario, $contestant: ${output//$'\n'/ }" >&2
    for pair in $output; do
        samples[$contestant/${pair%=*}]+="${pair#*=}"$'\n'
    done
}

# median CONTESTANT METRIC
median() {
    printf %s "${samples[$1/$2]}" | sort -g |
        awk '{ v[NR] = $1 } END { printf "%.10g", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# spread CONTESTANT METRIC: the lowest and highest sample
spread() {
    local sorted
    mapfile -t sorted < <(printf %s "${samples[$1/$2]}" | sort -g)
    echo "$(show "${sorted[0]}") to $(show "${sorted[-1]}")"
}

calculate() {
    awk "BEGIN { printf \"%.10g\", ($1) }"
}

# ratio CONTESTANT OTHER METRIC
ratio() {
    calculate "$(median "$1" "$3") / $(median "$2" "$3")"
}

# show NUMBER: with as many decimals as its size deserves, and its thousands grouped
show() {
    awk -v n="$1" 'BEGIN { printf (n >= 100 || n == int(n) ? "%.0f" : n >= 10 ? "%.1f" : "%.2f"), n }' |
        sed -E ':more; s/([0-9])([0-9]{3})($|,)/\1,\2\3/; t more'
}

figure() {
    show "$(median "$@")"
}

row() {
    printf '| %s ' "$@"
    echo '|'
}

# table TITLE COLUMN...
table() {
    printf '\n### %s\n\n' "$1"
    shift
    row "$@"
    printf '|---'
    printf '|--:%.0s' "${@:2}"
    echo '|'
}

# lead CONTESTANT OTHER: how many times the other's rate it has, with the range of that over the rounds
lead() {
    samples[lead/ratio]=$(paste <(printf %s "${samples[$1/rate]}") <(printf %s "${samples[$2/rate]}") | awk '{ print $1 / $2 }')
    echo "$(figure lead ratio) ($(spread lead ratio))"
}

# load_table TITLE CONTESTANT...: each as bench-load measured it
load_table() {
    local contestant
    table "$1" '' 'Calls a second' 'Range of the rounds' 'Median µs' 'p99 µs' 'p99.9 µs'
    for contestant in "${@:2}"; do
        row "$contestant" "$(figure "$contestant" rate)" "$(spread "$contestant" rate)" \
            "$(figure "$contestant" p50)" "$(figure "$contestant" p99)" "$(figure "$contestant" p999)"
    done
}

describe_machine() {
    local processor memory disk system
    processor=$(lscpu | sed -n 's/^Model name: *//p' | head -1)
    memory=$(awk '/^MemTotal/ { printf "%.0f", $2 / 1048576 }' /proc/meminfo)
    disk=$(df --output=fstype "$work" | tail -1)
    system=$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
    echo "$(nproc) cores of $processor, $memory GB of memory, $disk, $system, Linux $(uname -r | cut -d- -f1)."
    echo "SQLite $(sqlite3 --version | cut -d' ' -f1), Redis $(redis-server --version | sed 's/.* v=\([^ ]*\).*/\1/')."
    echo "Medians of $rounds alternating rounds of $seconds s, and of $((2 * rounds - 1)) for the first table. Load average at the start: $(cut -d' ' -f1 /proc/loadavg)."
}

# Puts the tables in place of what stands between the page's comment and its next section.
write_page() {
    awk -v tables="$work/tables" '
        /^## / { is_old = 0 }
        !is_old
        /^<!-- `.\/run bench/ { is_old = 1; print ""; while ((getline line <tables) > 0) print line; print "" }
    ' "$page" >"$work/page"
    cat "$work/page" >"$page"
}
