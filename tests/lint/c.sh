#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
need_packages clang-format clang-tidy

git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
ignore_gcc_flags=(--extra-arg=-Wno-ignored-optimization-argument --extra-arg=-Wno-unused-command-line-argument)
# One file a run: with several, clang-tidy 14 loses track of va_start.
git ls-files -z '*.c' | xargs -0 -n 1 -P "$(nproc)" \
    clang-tidy -p build --quiet "${ignore_gcc_flags[@]}" 2> >(grep -v 'warnings\? generated' >&2)
