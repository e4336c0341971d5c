/* The socket of an ODBC connection, which neither the standard nor any driver gives out. */
#pragma once

/* The last one that this thread connected, or -1. */
int tl_odbc_last_socket(void);
