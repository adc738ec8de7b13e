#!/usr/bin/env bash
# manual.sh CALLWARDEN FILE writes the man page from each command's --help, so that the two cannot differ.
set -euo pipefail
callwarden=$1

# Turns one --help into roff. With an argument, it leaves out the options that every command has.
roff() {
    sed -E -e "${1+/^  --(dir|json|help) /d; /^Options:\$/d}" -e "/^'callwarden .*--help' explains/d" \
        -e 's/\\/\\e/g; s/-/\\-/g; s/`/\\(ga/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./; s/^$/.PP/' \
        -e 's/^Usage: (.*)/\\fB\1\\fR/' \
        -e 's/^  ([^ ]+( [^ ]+)?)  +(.*)/.TP\n\\fB\1\\fR\n\3/'
}

page() {
    local command commands
    commands=$("${0%/*}/commands.sh" "$callwarden")
    cat <<END
.TH CALLWARDEN 1 "" "$("$callwarden" --version)"
.nh
.ad l
.SH NAME
callwarden \\- a policy broker for the tools that AI agents call
.SH SYNOPSIS
$("$callwarden" --help | roff)
.SH COMMANDS
Each also takes \\fB\\-\\-dir\\fR, \\fB\\-\\-json\\fR and \\fB\\-\\-help\\fR.
END
    while read -r -a command; do
        echo ".SS ${command[*]}"
        "$callwarden" "${command[@]}" --help | roff own
    done <<<"$commands"
    cat <<'END'
.SH ENVIRONMENT
.TP
.B CALLWARDEN_DIR
The broker's directory. By default \fI$XDG_STATE_HOME/callwarden\fR, or \fI\(ti/.local/state/callwarden\fR.
The system service uses \fI/var/lib/callwarden\fR.
.TP
.BR CALLWARDEN_SOCKET ", " CALLWARDEN_ADMIN_SOCKET
The sockets, when they are somewhere else.
.TP
.B CALLWARDEN_REQUEST_ID
The request of calls that name none.
.TP
.B CALLWARDEN_STORE
A PostgreSQL URL, in place of the directory's SQLite store.
.SH SEE ALSO
The manual, which starts at \fIshare/doc/callwarden/README.md\fR.
END
}

page >"$2.new"
mv "$2.new" "$2"
