# shellcheck shell=bash disable=SC2154
# What provenance costs. Part of run.sh, which sets the variables.

provenance_round() {
    start_broker "$work/round" "$SETUPS/provenance.yaml"
    record steps "$bin/bench-provenance" "${sockets[0]}" $((400 / scale))
    stop_servers
}

scenario_provenance() {
    local step
    local -A titles=([other]='A check that no such rule concerns' [fetch]='A check whose result is wanted'
        [observe]='Observing that result, of 100 KB' [send]='A check that searches it')
    each_round provenance_round
    table 'Provenance, one call after another' Step 'Mean µs' 'Range of the rounds'
    for step in other fetch observe send; do
        row "${titles[$step]}" "$(figure steps $step)" "$(spread steps $step)"
    done
}
