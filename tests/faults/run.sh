#!/bin/bash
# The full matrix of faults, against throw-away servers; "make torture" calls it.
#
#   tests/faults/run.sh E2E-TESTS [--verbose] [--jobs N] [PART-OF-A-NAME...]
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
program=$1
shift
(($# > 0)) || set -- faults/

# shellcheck source=tests/with-servers.sh
. "$top/tests/with-servers.sh"

TL_TEST_TORTURE=1 "$program" "$@" | awk '
    $1 != "tally" { print; fflush(); next }
    !($2 in tests) { names[++count] = $2 }
    { tests[$2]++; faults[$2] += $3; prevented[$2] += $4 }
    END {
        printf "%-14s %6s %7s %16s\n", "fault", "tests", "faults", "left old rows"
        for (i = 1; i <= count; i++)
            printf "%-14s %6d %7d %16d\n", names[i], tests[names[i]], faults[names[i]], prevented[names[i]]
    }'
