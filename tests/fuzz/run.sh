#!/bin/bash
# Builds the fuzzer in $BUILD_DIR (default: build-fuzz/), and runs each target for this long.
#
#   tests/fuzz/run.sh SECONDS [TARGET...]
#
# Each target keeps its corpus, its log and any input that failed in targets/TARGET there.
# $FUZZ_OPTIONS go to libFuzzer.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
seconds=${1:?usage: $0 SECONDS [TARGET...]}
shift
"$top/packaging/install-packages.sh" build fuzz
build=$(BUILD_DIR=${BUILD_DIR:-$top/build-fuzz} CC=clang \
    CFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
    "$top/packaging/build.sh" fuzzer)

# With no environment for a ${name} to find, and no slice allocator to hide leaks.
fuzz() {
    local options
    read -ra options <<<"${FUZZ_OPTIONS-}"
    mkdir -p "$build/targets/$1/corpus"
    cd "$build/targets/$1" || return
    if env -i PATH="$PATH" G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1 \
        "$build/fuzzer" "--$1" corpus "${options[@]}" -max_total_time="$seconds" -timeout=20 >log 2>&1; then
        echo "$1: $(grep '^Done' log)"
    else
        echo "$1: FAILED in $PWD"$'\n'"$(grep -vE '^(#[0-9]|INFO|"|.NEW_FUNC)' log | tail -n 60)"
        return 1
    fi
}
export -f fuzz
export build seconds

# shellcheck disable=SC2016
if (($# > 0)); then printf '%s\n' "$@"; else "$build/fuzzer" --list; fi |
    xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
