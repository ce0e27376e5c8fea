/* For a build without libcurl or Nettle, which can only read the cache. */
#include "formats/hub/hash.h"
#include "formats/hub/http.h"

static sn_status refuse(sn_error *error)
{
    return sn_fail(error, SN_UNSUPPORTED,
                   "this build of sennet cannot download, as it is static or was made without "
                   "libcurl and Nettle; it finds what `hf download` has put in the cache");
}

sn_status sn_http_create(sn_http **out, sn_error *error)
{
    *out = NULL;
    return refuse(error);
}

void sn_http_destroy(sn_http *http)
{
    (void)http;
}

sn_status sn_http_send(sn_http *http, const sn_http_request *request, sn_http_outcome *out,
                       sn_error *error)
{
    (void)http, (void)request, (void)out;
    return refuse(error);
}

sn_status sn_hub_hashes_open(sn_error *error)
{
    return refuse(error);
}

bool sn_hub_file_has_hash(const char *path, const char *etag)
{
    (void)path, (void)etag;
    return false;
}
