#!/bin/bash
# Loads the service's API from loopback, and watches its memory over many runs. It fails if a request
# that needs no database goes unanswered, or if memory grows. Needs wrk, and throw-away servers.
#
#   tests/bench/service.sh PROGRAM [idle] [loading] [down] [limits] [memory]
#
# ROWS (default 5000000) is the size of the large load, RUNS (1000) the number of runs.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
program=$(realpath "$1")
shift
# shellcheck source=tests/with-servers.sh
. "$top/tests/with-servers.sh"
# shellcheck source=tests/e2e/service.sh
. "$top/tests/e2e/service.sh"

fail() {
    echo "$0: $*" >&2
    exit 1
}

write_mapping() {
    echo "<mapping name='$1'><source odbc='$2'/><target odbc='$3'/><tables match='*'/></mapping>" >"$1.xml"
}

# hammer LABEL PATH: 32 connections for 5 s.
hammer() {
    wrk -t 1 -c 32 -d 5s --latency -H "Authorization: Bearer $token" "$(service_url)$2" >wrk.out
    ! grep -E 'Socket errors|Non-2xx' wrk.out || fail "$1: requests to $2 failed"
    awk -v label="$1" -v path="$2" '$1 == "50%" { median = $2 } $1 == "99%" { tail = $2 }
        $1 == "Latency" && NF == 5 { worst = $4 }
        $1 == "Requests/sec:" { printf "%-10s %-10s %6d requests/s, median %s, 99%% %s, worst %s\n", label, path, $2, median, tail, worst }' wrk.out
}

try_idle() {
    hammer idle /api/jobs
    hammer idle /metrics
}

try_loading() {
    tl_psql erp -qc "CREATE TABLE line AS SELECT n AS id, md5(n::text) AS note, n / 100.0 AS amount
        FROM generate_series(1, ${ROWS:-5000000}) n"
    api /api/jobs/large/runs -f -X POST >/dev/null
    await_job large '.activity.active[0].rows > 0'
    hammer loading /api/jobs
    [[ $(job large .state) == running ]] || fail "the load ended too soon; raise ROWS"
    await_job large '.state == "idle"'
    job large '.last_run | select(.status == "succeeded") | "           the load: \(.rows) rows in \(.seconds) s"'
}

# The destination takes connections and never answers, which is the worst way to be down. Meanwhile
# 64 more connections ask for its history.
try_down() {
    local server asker
    server=$(head -n 1 "$(tl_psql erp -Atc 'SHOW data_directory')/postmaster.pid")
    stopped=$server
    kill -STOP "$server"
    api /api/jobs/large/runs -f -X POST >/dev/null
    wrk -t 1 -c 64 -d 6s -H "Authorization: Bearer $token" "$(service_url)/api/jobs/large/batches" >asker.out &
    asker=$!
    hammer down /api/jobs
    echo "           another job's history: $(code /api/jobs/small/batches); children: $(pgrep -cP "$STARTED")"
    wait "$asker"
    awk '/Non-2xx/ { print "           refused at once, for the hanging job: " $NF }' asker.out
    while [[ $(code /api/jobs/large/batches -m 1 2>/dev/null) == 503 ]]; do sleep 1; done
    api /api/jobs/large/drift -w '           its drift: %{http_code} after %{time_total} s\n' -o /dev/null
    kill -CONT "$server"
    stopped=
    code /api/jobs/large/cancel -X POST >/dev/null
    await_job large '.state == "idle"'
}

try_limits() {
    local url began=$SECONDS
    url=$(service_url)
    exec 3<>"/dev/tcp/127.0.0.1/${url##*:}"
    (for _ in {1..40}; do printf x >&3 && sleep 0.5; done) 2>/dev/null && fail "a trickle held its connection"
    exec 3>&-
    echo "limits     a request that trickles in is cut off after $((SECONDS - began)) s"
}

footprint() {
    echo "$(awk '$1 == "VmRSS:" { print $2 }' "/proc/$STARTED/status") $(find "/proc/$STARTED/fd" -type l | wc -l)"
}

# One run in ten fails and is notified of; one in fifty is followed by a reload and by inquiries.
try_memory() {
    local runs=${RUNS:-1000} url settled memory files
    url=$(service_url)
    service_url() { echo "$url"; }
    for ((run = 1; run <= runs; run++)); do
        ((run % 10)) || mv small.db away.db
        api /api/jobs/small/runs -f -X POST >/dev/null
        until [[ $(api /api/jobs/small/progress) == *'"activity":null'* ]]; do sleep 0.01; done
        ((run % 10)) || mv away.db small.db
        ((run % 50 == 0)) || continue
        kill -HUP "$STARTED"
        for path in /metrics /api/jobs/small/{batches,batches/1/report,rejects,drift}; do api "$path" -f >/dev/null; done
        read -r memory files < <(footprint)
        ((run != 100)) || settled=$memory
        ((run != 100 && run % 250)) || echo "memory     after $run runs: $memory kB, $files open files"
    done
    api /metrics | grep -E 'runs_total.*small.*(succeeded|failed)'
    ((memory - settled < 256)) || fail "memory grew by $((memory - settled)) kB"
}

mkdir "$scratch/service"
cd "$scratch/service"
tl_psql postgres -qc 'CREATE DATABASE erp' -c 'CREATE DATABASE warehouse'
sqlite3 small.db 'CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1)'
write_mapping large "$TL_TEST_POSTGRESQL;Database=erp" "$TL_TEST_POSTGRESQL;Database=warehouse"
for name in small job{1..18}; do
    write_mapping "$name" 'Driver=SQLite3;Database=small.db' "Driver=SQLite3;Database=$name-target.db"
done
echo "$token" >token
"$program" serve . --listen 127.0.0.1:0 --token-file token --notify 'cat >/dev/null' 2>log &
STARTED=$!
stopped=
trap '[[ ! $stopped ]] || kill -CONT "$stopped"; kill "$STARTED"; wait "$STARTED"; clean_up' EXIT
for name in small job{1..18}; do
    [[ $(run_job "$name") == succeeded ]] || fail "$(cat log)"
done

(($# > 0)) || set -- idle loading down limits memory
for trial in "$@"; do "try_$trial"; done
