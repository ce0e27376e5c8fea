#include "formats/hub/url.h"

#include <string.h>
#include <strings.h>

static bool is_secure(const char *url)
{
    return strncasecmp(url, "https://", strlen("https://")) == 0;
}

/* Where the host starts, or what comes before it; NULL for a scheme other than HTTP or HTTPS. */
static const char *authority_of(const char *url)
{
    const char *scheme = is_secure(url) ? "https://" : "http://";
    return strncasecmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

bool sn_url_has_origin_of(const char *url, const char *endpoint)
{
    const char *authority = authority_of(endpoint);
    if (!authority)
        return false;
    const size_t length = (size_t)(authority - endpoint) + strcspn(authority, "/?#");
    return strncasecmp(url, endpoint, length) == 0 && url[length] == '/';
}

bool sn_url_may_lead_to(const char *from, const char *to)
{
    return authority_of(to) && (is_secure(to) || !is_secure(from));
}

const char *sn_url_host(sn_arena *arena, const char *url)
{
    const char *host = authority_of(url) ? authority_of(url) : "";
    for (const char *at = host; *at && !strchr("/?#", *at); at++)
        if (*at == '@')
            host = at + 1;
    return sn_arena_text(arena, host, strcspn(host, "/?#"));
}
