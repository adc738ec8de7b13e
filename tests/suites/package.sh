#!/usr/bin/env bash
# Every way to install callwarden, each used outside the checkout; and the README's examples in an empty home folder.
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
# shellcheck source=tests/support/script.sh
source tests/support/script.sh
need_packages git groff-base jq python3-msgpack python3-pip python3-setuptools python3-venv python3-wheel systemd

checkout=$PWD dist=$PWD/build/dist
work=$(mktemp -d /tmp/callwarden-package.XXXXXX)
url=file://$work/origin
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
unset "${!CALLWARDEN@}" XDG_STATE_HOME

quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2 && return 1; }
}

# The working tree, so that what is not yet committed is tested too.
publish() {
    git init --quiet --initial-branch main "$work/origin"
    git ls-files -z --cached --others --exclude-standard | tar --create --null --ignore-failed-read --files-from - |
        tar --extract --directory "$work/origin"
    git -C "$work/origin" add --all
    git -C "$work/origin" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m test
}

# pip_install ENVIRONMENT WHAT. msgpack and the build tools are Debian's.
pip_install() {
    /usr/bin/python3 -m venv --without-pip --system-site-packages "$1"
    quietly "$1/bin/python" -m pip install --no-index --no-build-isolation "$2"
}

# c_worker FOLDER LINES [CMAKE OPTION...]: builds the library's first example with those lines of CMake, and runs it.
c_worker() {
    mkdir "$1"
    blocks docs/c-api.md c 1 >"$1/worker.c"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(worker C)' 'add_executable(worker worker.c)' "$2" \
        >"$1/CMakeLists.txt"
    quietly cmake -S "$1" -B "$1/build" -G Ninja "${@:3}"
    quietly cmake --build "$1/build"
    "$1/build/worker" | diff -u <(blocks docs/c-api.md text 1) -
}

# completions WORD...: what bash offers for the last word.
completions() (
    # shellcheck source=broker/packaging/completion.bash
    source "$work/prefix/share/bash-completion/completions/callwarden"
    COMP_WORDS=(callwarden "$@") COMP_CWORD=$# COMPREPLY=()
    _callwarden callwarden "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
)

test_the_packages_are_made_with_one_version() {
    local version
    version=$(build/bin/callwarden --version | cut -d' ' -f2)
    quietly broker/packaging/package.sh
    diff -u <(printf '%s\n' "callwarden-$version"{-py3-none-any.whl,.tgz} \
        "callwarden_${version}_$(dpkg --print-architecture).deb") <(LC_ALL=C ls "$dist")
}

test_the_deb() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" tests/packaging/service.sh "$dist"/*.deb
}

# The instructions of the page, without optimising.
test_a_clone_builds_and_installs_with_no_test_dependency() {
    publish
    git clone --quiet "$url" "$work/clone"
    (cd "$work/clone" && CMAKE_BUILD_TYPE=None CMAKE_GENERATOR=Ninja DESTDIR=$work/staged \
        quietly bash -ec "$(blocks "$checkout/docs/operations.md" sh 1)")
    count 0 '[Cc]riterion' "$work/clone/build/CMakeCache.txt"
    mv "$work/staged/usr/local" "$work/prefix"
}

# The README is then followed with this build.
test_it_builds_without_postgresql_and_says_so() {
    quietly cmake -S "$work/clone" -B "$work/clone/build" -DCALLWARDEN_POSTGRES=OFF
    quietly cmake --build "$work/clone/build"
    "$work/clone/build/bin/callwarden" verify --store "postgresql:///none?host=$work" 2>"$work/log" || true
    count 1 'built without PostgreSQL' "$work/log"
}

test_the_readme_with_the_tarball_and_the_wheel() (
    mkdir "$work/home" "$work/project"
    blocks README.md js >"$work/project/search.mjs"
    blocks README.md python >"$work/project/search.py"
    cd "$work/project"
    quietly npm install --prefix . --prefer-offline --no-audit --no-fund "$dist"/*.tgz
    pip_install venv "$dist"/*.whl

    export HOME=$work/home
    trap 'jobs -p | xargs -r kill; wait' EXIT
    cd "$work/clone"
    eval "$(blocks README.md sh 2 && blocks README.md sh 3)" &>"$work/log"
    cd "$work/project"
    { node search.mjs && venv/bin/python search.py; } | diff -u <(printf 'results for %s\n' owls bats) -
    node search.mjs &>again.txt || venv/bin/python search.py &>>again.txt || callwarden audit >audit.txt
    count 2 'ToolDeniedError: .*Max calls exceeded' again.txt
    count 2 'tool.executed +ticket-1' audit.txt
    count 2 'tool.blocked +ticket-1' audit.txt
    [[ -f $HOME/.local/state/callwarden/state.db ]]
)

# Its broker serves the tests that follow.
test_the_installed_programs_work_with_the_clone_gone() {
    rm -rf "$work/clone"
    export PATH=$work/prefix/bin:$PATH CALLWARDEN_DIR=$work/state
    callwarden init >/dev/null
    callwarden serve 2>"$work/log" &
    eventually callwarden status
    callwarden check search >"$work/answers"
    callwarden check delete_database >>"$work/answers" || true
    count 2 '^(allowed: search|denied: delete_database)' "$work/answers"
}

test_cmake_finds_the_installed_library() {
    c_worker "$work/found" "find_package(callwarden 0.1 REQUIRED)
        target_link_libraries(worker PRIVATE callwarden::callwarden)" -DCMAKE_PREFIX_PATH="$work/prefix"
}

test_cmake_fetches_the_library_and_sees_none_of_the_brokers() {
    local name
    mkdir "$work/pkgconfig"
    for name in msgpack msgpack-c jansson; do
        ! pkg-config --exists $name || cp "$(pkg-config --variable pcfiledir $name)/$name.pc" "$work/pkgconfig"
    done
    PKG_CONFIG_LIBDIR=$work/pkgconfig c_worker "$work/fetched" "$(blocks docs/operations.md cmake)" -DURL="$url"
}

test_pip_installs_from_the_url() {
    pip_install "$work/venv" "git+$url#subdirectory=client/python"
    (cd "$work" && venv/bin/python project/search.py) | diff -u <(echo 'results for bats') -
}

test_the_man_page_has_every_command_and_option() {
    local page=$work/prefix/share/man/man1/callwarden.1 command option section
    diff /dev/null <(groff -man -ww -z "$page" 2>&1)
    broker/packaging/commands.sh callwarden >"$work/commands"
    count 3 '^(check|serve|policy replay)$' "$work/commands"
    while read -ra command; do
        section=$(sed -n "/^.SS ${command[*]}\$/,/^.S[SH] /p" "$page" | tr -d "\\\\")
        for option in $(callwarden "${command[@]}" --help | grep -oP '^  \K--(?!dir |json |help )[a-z-]+'); do
            [[ $section == *$'.TP\nfB'"$option"[\ f]* ]] || { echo "no ${command[*]} $option" >&2 && return 1; }
        done
    done <"$work/commands"
}

test_completion() {
    diff -u - <(completions appr && completions policy '' && completions --json serve --a &&
        completions policy check --he && completions serve --policy '' && completions run tool -- ls --) <<'END'
approvals approve
check test replay suggest
--admin-socket --audit-socket --agent-group --admin-group --audit-group
--help


END
}

run_tests package
