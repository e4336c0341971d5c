#!/bin/bash
# Builds with ThreadSanitizer in $BUILD_DIR (default: build-tsan/), and runs end-to-end tests there:
# those named, or else some for each kind of thread.
#
#   tests/tsan/run.sh [PART-OF-A-NAME...]
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
"$top/packaging/install-packages.sh" build test
build=$(BUILD_DIR=${BUILD_DIR:-$top/build-tsan} CFLAGS='-O1 -g1 -fsanitize=thread' \
    "$top/packaging/build.sh" transload tests/e2e-tests)
(($# > 0)) || set -- threads/ jobs/one-failure jobs/all-jobs together/terminated/postgresql-mariadb \
    together/broken-read together/slow-statement sync/repairs-hand-edits-also-when-it-spills/sqlite-sqlite

# shellcheck source=tests/with-servers.sh
. "$top/tests/with-servers.sh"

# The slice allocator hands memory from thread to thread unseen.
G_SLICE=always-malloc TSAN_OPTIONS='exitcode=99 halt_on_error=1' "$build/tests/e2e-tests" "$@"
