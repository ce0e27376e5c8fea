#include "formats/hub/http.h"

#include <inttypes.h>
#include <stdlib.h>

/* Its checks are macros with the names of the functions. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#undef curl_easy_setopt
#undef curl_easy_getinfo

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/sys/clock.h"
#include "core/sys/optional.h"
#include "core/sys/signals.h"

#define FUNCTIONS(X)                                                                               \
    X(curl_easy_init)                                                                              \
    X(curl_easy_reset)                                                                             \
    X(curl_easy_setopt)                                                                            \
    X(curl_easy_perform)                                                                           \
    X(curl_easy_getinfo)                                                                           \
    X(curl_easy_strerror)                                                                          \
    X(curl_easy_cleanup)
#define ENTRY(name) { #name, &curl.name },

static struct {
    FUNCTIONS(SN_POINTER_TO)
} curl;
static const sn_optional_function functions[] = { FUNCTIONS(ENTRY){ 0 } };
/* Debian builds it on two TLS libraries, and git brings only the second. */
static sn_optional_library with_openssl = {
    .file = "libcurl.so.4",
    .package = "libcurl4",
    .functions = functions,
};
static sn_optional_library with_gnutls = {
    .file = "libcurl-gnutls.so.4",
    .package = "libcurl3-gnutls",
    .functions = functions,
};

/* Reading a short page of excuses to its end keeps the connection for the next request. */
enum { MOST_UNWANTED_BYTES = 1 << 16, BUFFER_BYTES = 1 << 18 };

struct sn_http {
    CURL *handle;
};

typedef struct {
    const sn_http_request *request;
    sn_hub_reply *reply;
    double last_heard;
    size_t unwanted_bytes;
    sn_status status;
    sn_error *error;
} transfer;

sn_status sn_http_create(sn_http **out, sn_error *error)
{
    sn_error ignored;
    *out = NULL;
    if (sn_optional_open(&with_openssl, "downloading", error) != SN_OK &&
        sn_optional_open(&with_gnutls, "downloading", &ignored) != SN_OK)
        return error->status;
    sn_http *http = malloc(sizeof *http);
    if (http)
        http->handle = curl.curl_easy_init();
    if (!http || !http->handle) {
        free(http);
        return sn_fail_no_memory(error);
    }
    *out = http;
    return SN_OK;
}

void sn_http_destroy(sn_http *http)
{
    if (http)
        curl.curl_easy_cleanup(http->handle);
    free(http);
}

static size_t take_header(char *line, size_t size, size_t count, void *context)
{
    const transfer *t = context;
    sn_hub_reply_read_line(t->reply, line, size * count);
    return count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    transfer *t = context;
    const sn_http_request *request = t->request;
    if (!request->take || (t->reply->status != 200 && t->reply->status != 206)) {
        t->unwanted_bytes += size * count;
        return t->unwanted_bytes <= MOST_UNWANTED_BYTES ? count : 0;
    }
    t->status = request->take(request->context, t->reply, bytes, size * count, t->error);
    t->last_heard = sn_clock_seconds();
    return t->status == SN_OK ? count : 0;
}

/* libcurl calls it about once a second, and gives up if it returns 1. */
static int is_hopeless(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const transfer *t = context;
    return sn_signals_ask_to_stop() ||
           sn_clock_seconds() - t->last_heard > t->request->seconds_of_silence;
}

static bool set_options(CURL *handle, transfer *t)
{
    const sn_http_request *request = t->request;
    const sn_phrase range = sn_phrase_format("%" PRId64 "-", request->first_byte);
    curl.curl_easy_reset(handle);
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "sennet/" SN_VERSION);
    curl.curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "identity");
    curl.curl_easy_setopt(handle, CURLOPT_NOBODY, request->take ? 0L : 1L);
    curl.curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl.curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl.curl_easy_setopt(handle, CURLOPT_HEADERDATA, t);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl.curl_easy_setopt(handle, CURLOPT_WRITEDATA, t);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_hopeless);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFODATA, t);
    curl.curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (request->certificates)
        curl.curl_easy_setopt(handle, CURLOPT_CAINFO, request->certificates);
    if (request->token) {
        curl.curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl.curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (request->first_byte > 0)
        curl.curl_easy_setopt(handle, CURLOPT_RANGE, range.text);
    return curl.curl_easy_setopt(handle, CURLOPT_URL, request->url) == CURLE_OK;
}

/* Only libcurl's fixed words are used, as its longer ones quote what a server has said. */
static void describe_fault(CURLcode code, sn_http_outcome *out)
{
    const bool is_about_trust =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        out->fault = "it has gone silent";
    else if (code == CURLE_PARTIAL_FILE)
        out->fault = "the connection was cut";
    else if (is_about_trust)
        out->fault = "its certificate is not trusted (SSL_CERT_FILE names the authorities)";
    else
        out->fault = curl.curl_easy_strerror(code);
    out->is_fault_lasting =
        is_about_trust || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
}

sn_status sn_http_send(sn_http *http, const sn_http_request *request, sn_http_outcome *out,
                       sn_error *error)
{
    *out = (sn_http_outcome){ .reply = sn_hub_reply_empty() };
    transfer t = { request, &out->reply, sn_clock_seconds(), 0, SN_OK, error };
    const CURLcode code =
        set_options(http->handle, &t) ? curl.curl_easy_perform(http->handle) : CURLE_URL_MALFORMAT;
    if (t.status != SN_OK)
        return t.status;
    if (sn_signals_ask_to_stop())
        return sn_fail(error, SN_CANCELLED, "interrupted");
    if (code != CURLE_OK && t.unwanted_bytes <= MOST_UNWANTED_BYTES)
        describe_fault(code, out);

    /* Retry-After may be a date. */
    curl_off_t seconds = 0;
    curl.curl_easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        out->reply.retry_seconds = seconds;
    curl.curl_easy_getinfo(http->handle, CURLINFO_REDIRECT_URL, &out->location);
    return SN_OK;
}
