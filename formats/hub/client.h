/* Asking the Hub: redirects, the token, what its refusals mean, and trying again. */
#ifndef SN_HUB_CLIENT_H
#define SN_HUB_CLIENT_H

#include "formats/hub/config.h"
#include "formats/hub/http.h"

/* How the user hears of downloads, as the library prints nothing. */
typedef struct {
    SN_PRINTF(1, 2) void (*note)(const char *format, ...);
    SN_PRINTF(1, 2) void (*warning)(const char *format, ...);
    /* In bytes, where `total` may be -1. A NULL `file` ends the showing. */
    void (*show_progress)(const char *file, int64_t done, int64_t total);
} sn_hub_observer;

/* Zero it, and give it an observer. It goes to the network only when it is asked something. */
typedef struct {
    const sn_hub_observer *observer;
    sn_hub_config config;
    sn_arena arena;
    sn_http *http;
    const char *token;

    /* Of the last request. */
    sn_hub_reply reply;
    bool may_retry;
} sn_hub_client;

/* Reads the environment, the first time. */
sn_status sn_hub_client_open(sn_hub_client *client, sn_error *error);
void sn_hub_client_close(sn_hub_client *client);

/* One attempt at `path` under the endpoint. The client gives `request` its URL, token and
 * certificates. A HEAD request ends at the first reply that describes a file, even if that
 * redirects. */
sn_status sn_hub_ask(sn_hub_client *client, const char *path, sn_http_request request,
                     sn_error *error);
/* After an attempt has failed with `error`: waits and returns true if another is worth making.
 * `*failures` starts at 0. */
bool sn_hub_wait_to_retry(sn_hub_client *client, int *failures, sn_error *error);
/* Fails if a signal asks to stop. */
sn_status sn_hub_sleep(double seconds, sn_error *error);

#endif
