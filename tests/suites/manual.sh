#!/usr/bin/env bash
# The manual as a whole: its links, the messages that it quotes, and the README's start for a coding agent.
# The suites `package` and `mcp` follow the other two starts.
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
need_packages jq

checkout=$PWD
programs=$(dirname "$(realpath "${CALLWARDEN:-build/bin/callwarden}")")
work=$(mktemp -d /tmp/callwarden-manual.XXXXXX)
trap 'rm -rf "$work"' EXIT
unset "${!CALLWARDEN@}" "${!XDG_@}" CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME
export PATH=$programs:$PATH HOME=$work

prose() {
    awk '/^```/ { inside = !inside; next } !inside' "$1"
}

links() {
    prose "$1" | { grep -oP '\]\(\K(?!https?:)[^)]+' || true; }
}

# As GitHub makes them from the headings.
anchors() {
    prose "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}'
}

broken_links() {
    local page link target
    for page in README.md docs/*.md docs/*/*.md; do
        links "$page" | while read -r link; do
            target=$(dirname "$page")/${link%%#*}
            [[ $link != \#* ]] || target=$page
            if [[ ! -e $target ]] || { [[ $link == *#* ]] && ! grep -qxF "${link#*#}" <(anchors "$target"); }; then
                echo "$page: $link"
            fi
        done
    done
}

test_every_link_and_anchor_resolves() {
    (($(links README.md | wc -l) > 30))
    diff -u /dev/null <(broken_links)
}

test_the_readme_lists_every_page() {
    diff -u /dev/null <(comm -23 <(printf '%s\n' docs/*.md docs/*/*.md | sort) <(links README.md | sort))
}

# A message is the first cell of a row under "| Message |". "…" stands for a part that varies.
test_the_programs_still_have_each_message_that_troubleshooting_quotes() {
    local part
    awk -F'`' '!/^\|/ { inside = 0 } inside && NF > 1 { print $2 } /^\| Message / { inside = 1 }' docs/troubleshooting.md |
        sed 's/ … /\n/g' >"$work/messages"
    (($(wc -l <"$work/messages") > 30))
    while read -r part; do
        grep -qF -- "$part" "$programs"/callwarden{,-broker} || { echo "no program says: $part" >&2 && return 1; }
    done <"$work/messages"
}

test_the_policies_among_the_concepts_are_valid() {
    local n
    for n in $(seq "$(grep -c '^```yaml$' docs/concepts.md)"); do
        blocks docs/concepts.md yaml "$n" >"$work/policy.yaml"
        callwarden policy check "$work/policy.yaml" >/dev/null
    done
}

# hook COMMAND: runs the installed hook as Claude Code would, before that shell command.
hook() {
    jq -n --arg command "$1" --arg cwd "$PWD" \
        '{hook_event_name: "PreToolUse", session_id: "s", tool_use_id: $command, cwd: $cwd, tool_name: "Bash", tool_input: {$command}}' |
        sh -c "$(jq -r '.hooks.PreToolUse[0].hooks[0].command' .claude/settings.local.json)"
}

something_waits() {
    callwarden approvals --json | jq -e 'length == 1'
}

test_the_start_for_a_coding_agent() (
    local command
    mkdir "$work/project"
    cd "$work/project"
    trap 'jobs -p | xargs -r kill; wait' EXIT
    eval "$(blocks "$checkout/README.md" sh 4)" &>"$work/log"
    eventually callwarden status
    callwarden hook doctor >"$work/doctor"
    count 1 'the hook blocked it' "$work/doctor"
    hook 'npm test' | diff -u /dev/null -
    for command in 'git push' 'cat .env' 'touch /etc/outside'; do
        hook "$command" &
        eventually something_waits
        callwarden approve "$(callwarden approvals --json | jq -r '.[0].id')" >/dev/null
        wait $!
    done
    callwarden audit >"$work/audit"
    count 3 ' approval.used ' "$work/audit"
    count 4 ' tool.executed ' "$work/audit"
)

run_tests manual
