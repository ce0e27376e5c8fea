/* One HTTP request at a time, through libcurl. Nothing else in sennet touches the network. */
#ifndef SN_HUB_HTTP_H
#define SN_HUB_HTTP_H

#include "formats/hub/reply.h"

typedef struct sn_http sn_http;

typedef struct {
    const char *url;
    const char *token, *certificates; /* or NULL */
    int seconds_of_silence;
    int64_t first_byte;
    /* Gets the body of a successful reply, piece by piece. If it is NULL, the method is HEAD. */
    sn_status (*take)(void *context, const sn_hub_reply *reply, const void *bytes, size_t size,
                      sn_error *error);
    void *context;
} sn_http_request;

typedef struct {
    sn_hub_reply reply;
    const char *location; /* of a redirect, or NULL; it lasts until the next request */
    const char *fault;    /* why the reply did not come whole, or NULL */
    bool is_fault_lasting;
} sn_http_outcome;

/* SN_UNSUPPORTED if this build or this machine cannot download. */
sn_status sn_http_create(sn_http **out, sn_error *error);
void sn_http_destroy(sn_http *http);
/* Follows no redirect. It fails only if `take` does, memory runs out or a signal asks to stop: what
 * goes wrong on the way is an outcome. */
sn_status sn_http_send(sn_http *http, const sn_http_request *request, sn_http_outcome *out,
                       sn_error *error);

#endif
