#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=tests/support/need.sh
source tests/support/need.sh
need_packages shellcheck

git grep -zlE '^(#!.*\b(ba)?sh\b|# shellcheck shell=)' -- ':!*.md' ':!*.c' | xargs -0 shellcheck --external-sources
