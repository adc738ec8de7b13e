# shellcheck shell=bash
# Completion for bash. It reads --help, so it always knows what the installed command knows.

_callwarden_commands() {
    sed -nE '/^(For [a-z]+|Commands):$/,/^$/ s/^  ([a-z-]+) .*/\1/p' <<<"$1"
}

# Offering nothing leaves the word to bash, which completes a file name.
_callwarden() {
    local command=("${1/#\~/$HOME}") current=$2 previous=$3 word help choices
    help=$("${command[@]}" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word != -- ]] || return 0
        if [[ $'\n'$(_callwarden_commands "$help")$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command+=("$word")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done
    if [[ $previous == = || ($previous == --* && $help == *$'\n  '"$previous "[^\ ]*) ]]; then
        return 0
    elif [[ $current == -* ]]; then
        choices=$(sed -nE '/^Options:$/,$ s/^  (--[a-z-]+) .*/\1/p' <<<"$help")
    else
        choices=$(_callwarden_commands "$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o bashdefault -o default -F _callwarden callwarden
