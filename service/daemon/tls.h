/* The server's certificate. */
#pragma once

#include <openssl/ssl.h>
#include <transload/error.h>

/* Both files are PEM. A key that needs a passphrase is refused. */
SSL_CTX *tl_tls_read(const char *certificate, const char *key, GError **error);
