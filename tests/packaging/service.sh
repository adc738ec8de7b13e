#!/usr/bin/env bash
# service.sh DEB: the package's whole life, and docs/operations.md. It needs root, and runs in namespaces of its own
# where the system's folders are overlaid, so nothing outlasts it.
set -euo pipefail
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
(($$ == 1)) || exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"

checkout=$PWD deb=$(realpath "$1")
unit=/usr/lib/systemd/system/callwarden.service
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
unset "${!CALLWARDEN@}"

# An empty /run also keeps the package's scripts from seeing the machine's systemd.
overlay_the_system() {
    local folder
    mount -t tmpfs -o mode=755 tmpfs /run
    for folder in usr etc var; do
        mkdir -p "/run/layers/$folder"/{upper,work}
        mount -t overlay -o "lowerdir=/$folder,upperdir=/run/layers/$folder/upper,workdir=/run/layers/$folder/work" \
            overlay "/$folder"
    done
    # This machine may itself run callwarden, whose store is no part of the test.
    rm -rf /var/lib/callwarden /etc/callwarden/policy.yaml /etc/default/callwarden
    mkdir /run/test
    cd /run/test
}

package() {
    dpkg --no-triggers --force-confmiss --path-include='*' "$@" >dpkg.log 2>&1 || { cat dpkg.log && return 1; }
}

setting() {
    sed -n "s/^$1=//p" $unit
}

# Stands in for systemd: the unit's command as the unit's user, with the same wait for readiness, but no sandbox.
systemctl() {
    local user
    user=$(setting User)
    case $1 in
    start)
        install -d -o "$user" -g "$user" -m "$(setting StateDirectoryMode)" "/var/lib/$(setting StateDirectory)"
        start-stop-daemon --start --background --notify-await --make-pidfile --pidfile /run/broker.pid \
            --chuid "$user" --output /run/test/log --startas /bin/sh -- \
            -c "export $(setting Environment | tr '\n' ' '); . /etc/default/callwarden; exec $(setting ExecStart)" ||
            { cat log && return 1; }
        ;;
    stop) start-stop-daemon --stop --retry TERM/60 --remove-pidfile --pidfile /run/broker.pid ;;
    esac
}

as() {
    runuser -u "$1" -- "${@:2}"
}

fails() {
    ! "$@" &>/dev/null || { echo "should have failed: $*" >&2 && return 1; }
}

test_it_installs_and_enables_a_sound_unit() {
    package --install "$deb"
    [[ -L /etc/systemd/system/multi-user.target.wants/callwarden.service ]]
    diff /dev/null <(systemd-analyze verify --man=no "${unit%.service}"*.service 2>&1 || echo failed)
    diff /dev/null <(dpkg --verify callwarden)
    systemctl start
}

test_the_operations_page() {
    run_console_blocks "$checkout/docs/operations.md"
    export CALLWARDEN_DIR=/var/lib/callwarden
}

test_each_group_opens_only_its_own_door() {
    useradd --system --groups callwarden-audit auditor
    as auditor callwarden verify >/dev/null
    fails as auditor test -w "$CALLWARDEN_DIR"/state.db
    as auditor callwarden status --prometheus >/dev/null
    as auditor callwarden audit --after 1 >/dev/null
    fails as auditor callwarden pause --all
    fails as auditor callwarden check search
    fails as worker callwarden sql 'SELECT 1'
    fails as worker callwarden status
    fails as nobody callwarden check search
}

test_an_edited_policy_is_reloaded_and_a_wrong_one_is_not() {
    local reload
    reload=$(setting ExecReload)
    echo 'max_calls_per_request: 2' >/etc/callwarden/policy.yaml
    as callwarden sh -c "$reload" >/dev/null
    echo 'denny: [rm]' >>/etc/callwarden/policy.yaml
    fails as callwarden sh -c "$reload"
    sed -i /denny/d /etc/callwarden/policy.yaml
}

test_a_container_keeps_its_counts_through_an_upgrade() {
    local check=(as worker callwarden check search --request boxed --socket /run/callwarden/agent.sock)
    mkdir /run/callwarden
    mount --bind -o ro "$CALLWARDEN_DIR"/agent /run/callwarden
    "${check[@]}" >answers
    package --install "$deb"
    systemctl stop
    systemctl start
    "${check[@]}" >>answers
    "${check[@]}" >>answers || true
    count 2 '^allowed' answers
    count 1 'Max calls exceeded \(2\)' answers
}

test_a_program_builds_against_the_library() {
    local flags
    blocks "$checkout/docs/c-api.md" c 1 >worker.c
    read -ra flags < <(pkg-config --cflags --libs callwarden)
    cc -o worker worker.c "${flags[@]}"
    as worker ./worker | diff -u <(blocks "$checkout/docs/c-api.md" text 1) -
}

test_a_purge_keeps_the_store() {
    systemctl stop
    sha256sum "$CALLWARDEN_DIR"/state.db* >sums
    package --purge callwarden
    [[ ! -e /usr/bin/callwarden && ! -L /etc/systemd/system/multi-user.target.wants/callwarden.service ]]
    sha256sum --check --quiet sums
    id callwarden >/dev/null
}

overlay_the_system
run_tests service
