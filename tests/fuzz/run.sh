#!/usr/bin/env bash
# tests/fuzz/run.sh SECONDS [TARGET...]   fuzz each target for that long, under ASan and UBSan
# tests/fuzz/run.sh quick [TARGET...]     a fixed number of runs from a fixed seed
#
# What a long run learns stays in build/fuzz/corpus for the next. An input that fails is saved in
# build/fuzz/findings: once it is fixed, add it to tests/fuzz/seeds.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/support/need.sh

if [[ ! ${1-} =~ ^(quick|[1-9][0-9]*)$ ]]; then
    echo "usage: tests/fuzz/run.sh SECONDS|quick [TARGET...]" >&2
    exit 2
fi
length=$1
shift
targets=("$@")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

need_packages clang libclang-rt-dev
out=build/fuzz
mkdir -p "$out/findings"
cmake -S . -B "$out" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS="-O1 -g -fsanitize=fuzzer-no-link" \
    -DCALLWARDEN_TESTS=ON -DCALLWARDEN_SANITIZE=ON -DCALLWARDEN_FUZZ=ON >/dev/null
cmake --build "$out" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${targets[@]/#/fuzz-}" >/dev/null

failed=0
for target in "${targets[@]}"; do
    corpus=$out/corpus/$target
    flags=(-max_total_time="$length")
    if [[ $length == quick ]]; then
        corpus=$out/corpus/quick
        flags=(-seed=1 -runs=20000)
        rm -rf "$corpus"
    fi
    mkdir -p "$corpus"
    if "$out/bin/fuzz-$target" "${flags[@]}" -max_len=4096 -timeout=60 -dict=tests/fuzz/words.dict \
        -artifact_prefix="$out/findings/$target-" "$corpus" "tests/fuzz/seeds/$target" 2>"$out/$target.log"; then
        echo "fuzz $target: $(grep '^Done ' "$out/$target.log")"
    else
        tail -n 60 "$out/$target.log" >&2
        failed=1
    fi
done
exit "$failed"
