#!/bin/bash
# Tries the DAG on the Airflow that is on the PATH: its scheduler and workers load into a throw-away
# PostgreSQL server. Everything listens on loopback, and is stopped at the end.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")
command -v airflow >/dev/null || { echo "$0: airflow is not on the PATH" >&2 && exit 1; }
"$top/packaging/install-packages.sh" build test
build=$("$top/packaging/build.sh")
# shellcheck source=tests/with-servers.sh
. "$top/tests/with-servers.sh"

groups=()
trap 'kill -- "${groups[@]}" 2>/dev/null || true; wait; clean_up' EXIT

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
export PATH=$build:$PATH TRANSLOAD_MAPPINGS=$scratch TRANSLOAD_ENV=test PYTHONDONTWRITEBYTECODE=1 \
    AIRFLOW_HOME=$scratch/airflow AIRFLOW__CORE__DAGS_FOLDER=$top/packaging/airflow \
    AIRFLOW__CORE__LOAD_EXAMPLES=false AIRFLOW__CORE__PARALLELISM=2 \
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://127.0.0.1:$port/execution/
cd "$scratch"

in_background() {
    setsid "$@" >>airflow.log 2>&1 &
    groups+=("-$!")
}

# mapping NAME XML: from the source, into a schema of that name.
mapping() {
    cat >"$1.xml" <<END
<mapping name="$1" lock-timeout="1s">
  <source odbc="Driver=SQLite3;Database=source.db"/>
  <target odbc="\${TL_TEST_POSTGRESQL};Database=postgres" schema="$1"/>
  $2
</mapping>
END
}

target() {
    tl_psql postgres -qAt -v ON_ERROR_STOP=1 -c "$1"
}

metadata() {
    sqlite3 -cmd '.timeout 10000' airflow/airflow.db "$1"
}

task() {
    metadata "SELECT state, try_number FROM task_instance WHERE task_id = '$1' ORDER BY run_id LIMIT 1"
}

# expect WHAT LINES COMMAND...: waits up to three minutes for the command to print them.
expect() {
    local found deadline=$((SECONDS + 180))
    until found=$("${@:3}" 2>&1 | paste -sd ' ') && [[ $found == "$2" ]]; do
        if ((SECONDS > deadline)); then
            tail -n 40 airflow.log
            echo "FAILED: $1: \"$found\", not \"$2\"" && exit 1
        fi
        sleep 1
    done
    echo "ok: $1"
}

sqlite3 source.db 'CREATE TABLE a (id INTEGER); INSERT INTO a VALUES (1), (2); CREATE TABLE b AS SELECT * FROM a'
target 'CREATE SCHEMA locked; CREATE TABLE locked.b (id bigint); CREATE SCHEMA bad; CREATE TABLE bad.a (id bigint CHECK (id > 1))'
mapping locked '<schedule retries="9" retry-delay="2s"/> <tables match="*" strategy="append"/>'
mapping 'next one' '<schedule after="locked"/> <environment name="test"/>
  <table name="a"><check><condition>id > 1</condition></check></table>'
mapping bad '<schedule retry-delay="1s"/> <table name="a"/>'
mapping never '<schedule after="bad"/> <table name="a"/>'
mapping endless '<schedule timeout="2s" retry-delay="1s"/> <table name="n"><query>SELECT id FROM a WHERE id IN
  (WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 0)</query></table>'
mapping nightly '<schedule cron="0 2 * * *" zone="+05:30"/> <table name="a"/>'
mapping orphan '<schedule cron="@yearly" retries="9" retry-delay="1s"/>
  <table name="a" strategy="append"><after>SELECT pg_sleep(5)</after></table>'
mapping misspelt '<tabel name="a"/>'

{ airflow db migrate && airflow dags reserialize; } >>airflow.log 2>&1
expect 'the DAGs' 'transload transload-broken transload.nightly transload.orphan' metadata 'SELECT dag_id FROM dag ORDER BY 1'
in_background airflow api-server --host 127.0.0.1 --port "$port" --workers 1 --apps execution
expect 'Airflow has started' 1 grep -c 'Application startup complete' airflow.log
in_background airflow scheduler --skip-serve-logs

target 'BEGIN; LOCK locked.b IN SHARE MODE; SELECT pg_sleep(900)' >/dev/null 2>&1 &
{ airflow dags unpause -y --treat-dag-id-as-regex '^transload(.nightly)?$' && airflow dags trigger transload; } >>airflow.log 2>&1
expect 'a locked table fails the first attempt' failed target 'SELECT status FROM locked.tl_batch WHERE batch_id = 1'
expect 'what comes after it waits' '|0' task next_20_one
target "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" >/dev/null
expect 'a retry resumes that batch' 1 target "SELECT first_batch FROM locked.tl_batch WHERE status = 'succeeded'"
expect 'no row is appended twice' '1 1 2 2' target 'SELECT id FROM locked.a UNION ALL SELECT id FROM locked.b ORDER BY 1'
expect 'the next job runs, and rejects are no failure' 'success|1' task next_20_one
expect 'it ran in its environment' 'test|rejects|airflow' target 'SELECT environment, status, started_by FROM "next one".tl_batch'
expect 'bad data is not retried' 'failed|1' task bad
expect 'nothing runs after it' 'upstream_failed|0' task never
expect 'a timeout is not retried' 'failed|1' task endless
expect 'it cancels the run' cancelled target 'SELECT status FROM endless.tl_batch'
expect 'a broken mapping shows' 'failed|1' task misspelt
expect 'a cron starts its job' 'success|1' task nightly
expect 'it keeps to its zone' 20:30:00 metadata "SELECT DISTINCT time(run_after) FROM dag_run WHERE dag_id = 'transload.nightly'"

airflow tasks clear -y -t next_20_one transload >>airflow.log 2>&1
expect 'a cleared task succeeds again' 'success|2' task next_20_one
expect 'it loads nothing again' 1 target 'SELECT count(*) FROM "next one".tl_batch'

airflow dags unpause transload.orphan >>airflow.log 2>&1
expect 'a load is under way' 1 target "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
kill -KILL "$(metadata "SELECT pid FROM task_instance WHERE task_id = 'orphan'")"
expect 'a task whose worker died is retried' success metadata "SELECT state FROM task_instance WHERE task_id = 'orphan' AND try_number > 1"
expect 'its rows are there once' '1 2' target 'SELECT id FROM orphan.a ORDER BY 1'
echo "The DAG works on Airflow $(airflow version 2>/dev/null | tail -n 1)."
