/* A server of the test's own, which it may crash or leave without room. While it lives, the
 * variables of tests/servers.sh lead to it, and so do new databases of its engine. */
#pragma once

#include "tests/faults/disk.h"
#include "tests/support/database.h"

typedef struct {
    TestEngine engine;
    Disk disk; /* that holds it */
    char **earlier_environment;
} Server;

/* The test has failed if it did not start. */
Server server_start(TestEngine engine);
void server_crash(const Server *server);
/* Starts it again if it is down, and returns once it has recovered. */
void server_revive(const Server *server);
void server_stop(Server *server);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Server, server_stop)
