/* The client runs the script, then blocks on a named pipe. */
#include "tests/e2e/holder.h"

#include "tests/e2e/rig.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 5000 };

struct Holder {
    const char *file;
    int line;
    TestProcess *client;
    int gate; /* the client goes on when this is closed */
};

Holder *holder_start(const char *file, int line, const TestDb *db, const char *sql) {
    static const char *const beginnings[TEST_ALL_ENGINES] = {
        "BEGIN;", "BEGIN;", "BEGIN;", [TEST_SQLSERVER] = "BEGIN TRANSACTION;", [TEST_ORACLE] = ""};
    static const char *const escapes[TEST_ALL_ENGINES] = {
        "\\!", "\\!", ".system", [TEST_SQLSERVER] = "GO\n!!", [TEST_ORACLE] = "HOST"};
    TestEngine engine = db->scripted ? TEST_SQLITE : db->engine;
    g_autofree char *path = g_build_filename(test_dir(), "gate", NULL);
    unlink(path);
    mkfifo(path, 0600);
    g_autofree char *script = g_strdup_printf("%s\n%s;\n%s cat gate\nCOMMIT;\n", beginnings[engine],
                                              sql, escapes[engine]);
    g_autoptr(TestProcess) client = test_db_start(db, script);
    int gate = -1;
    while ((gate = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        if (test_process_has_ended(client)) {
            test_process_wait(client);
            test_fail(file, line, "%s", client->err);
            return NULL;
        }
        g_usleep(POLL_MICROSECONDS);
    }
    Holder *holder = g_new(Holder, 1);
    *holder = (Holder){file, line, g_steal_pointer(&client), gate};
    return holder;
}

void holder_release(Holder *holder) {
    if (!holder)
        return;
    close(holder->gate);
    rig_finish(holder->file, holder->line, holder->client, 0);
    test_process_free(holder->client);
    g_free(holder);
}
