#!/usr/bin/env bash
# commands.sh CALLWARDEN [COMMAND...] lists every command under that one, a line each, as --help names them.
set -euo pipefail

help=$("$@" --help)
while read -r name; do
    words=("${@:2}" "$name")
    echo "${words[*]}"
    "$0" "$@" "$name"
done < <(sed -nE '/^(For [a-z]+|Commands):$/,/^$/ s/^  ([a-z-]+) .*/\1/p' <<<"$help")
