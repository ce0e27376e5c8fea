/* Where a request and its token may go. */
#ifndef SN_HUB_URL_H
#define SN_HUB_URL_H

#include "core/base/arena.h"

/* Whether `url` has the scheme, host and port of `endpoint`, spelled in the same way. */
bool sn_url_has_origin_of(const char *url, const char *endpoint);
/* Whether a client at `from` may go on to `to`: by HTTP or HTTPS, and never from HTTPS to HTTP. */
bool sn_url_may_lead_to(const char *from, const char *to);
/* The host and port, without any user's name or password. NULL when out of memory. */
const char *sn_url_host(sn_arena *arena, const char *url);

#endif
