# shellcheck shell=bash disable=SC2154
# The hook, as a whole process. Part of run.sh, which sets the variables.

readonly NO_HOOK='A program that does nothing'

time_hook() (
    local calls=$((300 / scale + 5))
    cd "$work/round/project" || exit
    XDG_STATE_HOME=$work/round "$bin/bench-hook" "$calls" "$@"
)

hook_round() {
    mkdir -p "$work/round/project"
    (cd "$work/round/project" && "$callwarden" init --preset coding-agent "$work/round/policy.yaml" >/dev/null)
    start_broker "$work/round/state" "$work/round/policy.yaml"
    until "$callwarden" status --dir "$work/round/state" &>/dev/null; do
        kill -0 "${server_pids[0]}"
        sleep 0.01
    done
    record "$NO_HOOK" time_hook true
    record 'The hook' time_hook "$callwarden" hook claude --wait 0s --dir "$work/round/state"
    stop_servers
}

scenario_hook() {
    local name
    each_round hook_round
    table "A coding agent's hook, from its start to its end" Program 'Before a tool, median ms' 'After it, median ms'
    for name in 'The hook' "$NO_HOOK"; do
        row "$name" "$(figure "$name" before)" "$(figure "$name" after)"
    done
    printf '\nThe policy is the coding-agent preset, and the call a shell command of three parts. Each answer is flushed.\n'
}
