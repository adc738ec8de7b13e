#!/usr/bin/env bash
# Every name that a released manual shows is still there.
set -euo pipefail

tests/compatibility/names.sh | LC_ALL=C comm -23 tests/compatibility/names.txt - | diff -u --label gone - /dev/null
echo "No public name is gone."
