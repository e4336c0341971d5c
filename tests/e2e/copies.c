/* A copy that is killed before its Nth call on the target (see tests/faults/inject.c) is finished
 * by --resume.
 */
#include "tests/e2e/compare.h"
#include "tests/e2e/rig.h"

#include <signal.h>

#define COPY "copy --from '${SOURCE}' --to '${TARGET}' --jobs 1"

static const char schema[] =
    "CREATE TABLE a (id integer PRIMARY KEY, code varchar(9) UNIQUE, b_id int REFERENCES b (id));"
    "CREATE TABLE b (id integer PRIMARY KEY, a_id int REFERENCES a (id) ON DELETE CASCADE);"
    "CREATE INDEX a_b ON a (b_id); CREATE INDEX b_a ON b (a_id);"
    "INSERT INTO a VALUES (1, 'x', 7), (2, 'y', NULL); INSERT INTO b VALUES (7, 2)";

/* Returns false once a copy makes fewer than `call` calls. */
static bool kill_and_resume(Rig *rig, guint call, const char *keys) {
    g_clear_pointer(&rig->dbs[TARGET], test_db_free);
    const TestDb *target = rig->dbs[TARGET] = test_db_new(rig->setting.engines[TARGET]);
    g_autofree char *fault = g_strdup_printf("kill:%u", call);
    rig_setenv(rig, "TARGET", target->odbc);
    rig_setenv(rig, "TL_FAULT", fault);
    g_autoptr(TestProcess) killed = rig_start(rig, "tests/transload-faulty", COPY);
    rig_finish(__FILE__, __LINE__, killed, ANY_STATUS);
    if (killed->status == 0 || !CHECK_INT(killed->status, 128 + SIGKILL))
        return false;

    /* Before there is a batch, there is nothing to resume and nothing in the way. */
    g_autoptr(TestProcess) resumed = rig_start(rig, "transload", COPY " --resume 1");
    rig_finish(__FILE__, __LINE__, resumed, ANY_STATUS);
    if (resumed->status != 0 && CHECK(g_strrstr(resumed->err, "no such batch") != NULL))
        TRANSLOAD(rig, COPY);
    CHECK_ROWS(target,
               "SELECT count(*), (SELECT count(*) FROM tl_load WHERE status = 'loaded') FROM a, b",
               "2|2");
    g_autofree char *copied = read_keys(target);
    CHECK_STR(copied, keys);
    return !test_has_failed() || FAIL("with TL_FAULT=%s\n%s", fault, resumed->err);
}

/* $TL_TEST_STRIDE=1 tries every call. */
static void sweep(Rig *rig, const void *data G_GNUC_UNUSED) {
    const char *given = g_getenv("TL_TEST_STRIDE");
    guint stride = MAX((guint)g_ascii_strtoull(given ? given : "7", NULL, 10), 1);
    REQUIRE(RUN_SQL(rig->dbs[SOURCE], schema));
    g_autofree char *keys = read_keys(rig->dbs[SOURCE]);
    guint call = stride;
    while (kill_and_resume(rig, call, keys))
        call += stride;
    CHECK(call > stride);
}

TEST_REGISTER(copies) {
    for (TestEngine engine = 0; engine < TEST_ENGINES; engine++)
        rig_add_test("copy/killed", (TestEngine[]){TEST_SQLITE, NO_ENGINE, engine}, false, sweep,
                     NULL);
}
