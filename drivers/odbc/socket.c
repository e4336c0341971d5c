/* The program's own connect() comes before the C library's, also for the drivers that it loads. */
#include "drivers/odbc/socket.h"

#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/time.h>

static _Thread_local int last_socket = -1;
static _Thread_local struct timeval limit;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    __typeof__(connect) *real = dlsym(RTLD_NEXT, "connect");
    last_socket = socket;
    if (limit.tv_sec) {
        setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
        setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    }
    return real(socket, address, length);
}

int tl_odbc_last_socket(void) {
    return last_socket;
}

void tl_odbc_limit_sockets(int seconds) {
    limit.tv_sec = seconds;
}
