#!/usr/bin/env bash
# The benchmark. `./run bench` builds what it needs and calls it. Tables go to stdout, progress to stderr.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
unset CALLWARDEN_STORE

readonly ALL_SCENARIOS=(throughput loads policy provenance growth clients hook stall replay large memory postgres fleet)

usage() {
    cat <<END
Usage: ./run bench [--quick] [--rounds N] [--seconds S] [--page FILE.md] [SCENARIO...]

  throughput  1, 8 and 64 connections, beside a socket echo, Redis and OPA
  loads       16 calls in flight on each connection, and an outcome after each allow, beside Redis
  policy      a realistic policy, and 1,000 rules on other tools
  provenance  observing a result of 100 KB, and a check that searches it
  growth      a call beside many pauses, watchers, grants or labels
  clients     the time of a call from C, Node.js, Python and through the MCP proxy
  hook        the time of a coding agent's hook, as a whole process
  stall       the longest that one call can hold the broker
  replay      policy replay on 200,000 events, beside reading them with sqlite3
  large       a store of 2 million events, beside an empty one (needs 2 GB of disk)
  memory      an idle broker, a busy one, and one with 10,000 idle connections
  postgres    one and three brokers on PostgreSQL, beside SQLite
  fleet       48 hosts on one budget, against 2; and hosts beside a busy one that is far from PostgreSQL

With no scenario it runs them all, in under 8 minutes. --quick takes one short round on small stores: it shows
that the benchmark works, and its figures mean little.
--page also writes the tables into that page, and draws their chart beside it.
Stores are made under \$TMPDIR, or else /var/tmp, which should be on a real disk.
END
}

rounds=3 seconds=1 warmup=0.3 scale=1 page='' scenarios=()
while (($#)); do
    case $1 in
    --quick) rounds=1 seconds=0.2 warmup=0.05 scale=200 ;;
    --rounds) rounds=${2:?needs a number} && shift ;;
    --seconds) seconds=${2:?needs a number} && shift ;;
    --page) page=$(realpath "${2:?needs a file}") && shift ;;
    --help) usage && exit ;;
    *)
        [[ " ${ALL_SCENARIOS[*]} " == *" $1 "* ]] || { echo "Unknown scenario or option: $1" >&2 && usage >&2 && exit 2; }
        scenarios+=("$1")
        ;;
    esac
    shift
done
((${#scenarios[@]})) || scenarios=("${ALL_SCENARIOS[@]}")
[[ -z $page || " ${scenarios[*]} " == *" throughput "* ]] || scenarios=(throughput "${scenarios[@]}")

callwarden=$(realpath "${CALLWARDEN:-$(dirname "$0")/../../build/bin/callwarden}")
bin=$(dirname "$callwarden")
cd "$(dirname "$0")/../.."
source tests/support/need.sh
source tests/support/node.sh
source tests/support/postgres.sh
source tests/support/conda.sh
source tests/bench/report.sh
source tests/bench/servers.sh
source tests/bench/scenarios.sh
source tests/bench/hook.sh
source tests/bench/postgres.sh
source tests/bench/provenance.sh

need_packages redis-server sqlite3 time
ulimit -Sn "$(ulimit -Hn)"
work=$(mktemp -d "${TMPDIR:-/var/tmp}/callwarden-bench.XXXXXX")
trap 'stop_servers || true; postgres_stop "$work/postgres"; rm -rf "$work"' EXIT

# Each part is printed as it ends, and kept for the page.
show_part() {
    "$@" >"$work/part"
    tee -a "$work/tables" <"$work/part"
}

show_part describe_machine
for scenario in "${scenarios[@]}"; do
    forget_samples
    show_part "scenario_$scenario"
done
[[ -z $page ]] || write_page
