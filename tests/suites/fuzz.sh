#!/usr/bin/env bash
# Every fuzz target, on its seeds and briefly beyond them.
exec tests/fuzz/run.sh quick
