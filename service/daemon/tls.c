#include "service/daemon/tls.h"

#include <openssl/err.h>

static const char *first_reason(void) {
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "it is not what OpenSSL expects";
}

SSL_CTX *tl_tls_read(const char *certificate, const char *key, GError **error) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        tl_fail(error, TL_ERROR_FATAL, "cannot set up TLS: %s", first_reason());
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* An empty passphrase, in place of a prompt that nobody would answer. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        tl_fail(error, TL_ERROR_MAPPING, "cannot use the certificate %s: %s; give a PEM file",
                certificate, first_reason());
    else if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
             SSL_CTX_check_private_key(context) != 1)
        tl_fail(
            error, TL_ERROR_MAPPING,
            "cannot use the key %s: %s; give the certificate's key, in PEM, without a passphrase",
            key, first_reason());
    else
        return context;
    SSL_CTX_free(context);
    return NULL;
}
