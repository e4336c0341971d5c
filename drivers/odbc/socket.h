/* The socket of an ODBC connection, which neither the standard nor any driver gives out. */
#pragma once

/* The last one that this thread connected, or -1. */
int tl_odbc_last_socket(void);

/* Limits each wait on the sockets that this thread connects from now on. */
void tl_odbc_limit_sockets(int seconds);
