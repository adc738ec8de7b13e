#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
need_packages clang-format clang-tidy

git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.c' | xargs -0 -n 8 -P "$(nproc)" clang-tidy -p build --quiet 2> >(grep -v 'warnings\? generated' >&2)
