# shellcheck shell=bash
# For tests that are shell scripts.

# blocks PAGE LANGUAGE [N]: the Nth fenced block in that language, or all of them.
blocks() {
    awk -v fence="\`\`\`$2" -v wanted="${3-0}" '
        /^```/ { inside = $0 == fence && (++seen == wanted || !wanted); next }
        inside' "$1"
}

# Hides what differs from one run to the next.
steady() {
    sed -E 's/(ap|gr)_[0-9a-f]{32}/\1_ID/g; s/[0-9-]{10} [0-9:]{8}/TIME/g'
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
        sleep 0.05
    done
}

# count N PATTERN FILE
count() {
    [[ $(grep -cE "$2" "$3") == "$1" ]] || { echo "expected '$2' $1 times in:" && cat "$3" && return 1; } >&2
}

# run_console_blocks PAGE: runs the commands that follow "$ ", and compares what they print with the page.
run_console_blocks() {
    local line page
    page=$(blocks "$1" console)
    while IFS= read -r line <&3; do
        echo "\$ $line"
        eval "$line" 2>&1 || true
    done 3< <(sed -n 's/^\$ //p' <<<"$page") | steady | diff -u <(steady <<<"$page") -
}

# run_tests LABEL: runs the functions named test_*, in the order written.
run_tests() {
    local test tests
    mapfile -t tests < <(shopt -s extdebug && compgen -A function test_ | while read -r test; do
        declare -F "$test"
    done | sort -k2n | cut -d' ' -f1)
    for test in "${tests[@]}"; do
        echo "$1: ${test//_/ }"
        "$test"
    done
}
