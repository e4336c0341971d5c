/* The program's own connect() comes before the C library's, also for the drivers that it loads. */
#include "drivers/odbc/socket.h"

#include <dlfcn.h>
#include <sys/socket.h>

static _Thread_local int last_socket = -1;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    __typeof__(connect) *real = dlsym(RTLD_NEXT, "connect");
    last_socket = socket;
    return real(socket, address, length);
}

int tl_odbc_last_socket(void) {
    return last_socket;
}
