#include "formats/hub/client.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/phrase.h"
#include "core/sys/clock.h"
#include "core/sys/signals.h"
#include "formats/hub/hash.h"
#include "formats/hub/url.h"

#define FIRST_PAUSE_SECONDS 0.25
#define SLEEP_SLICE_SECONDS 0.1

/* The Hub counts requests over five minutes, so it never asks for a longer wait. */
enum { MOST_REDIRECTS = 10, MOST_ATTEMPTS = 5, LONGEST_PAUSE_SECONDS = 300 };

sn_status sn_hub_client_open(sn_hub_client *client, sn_error *error)
{
    return client->config.cache ? SN_OK
                                : sn_hub_config_read(&client->arena, &client->config, error);
}

void sn_hub_client_close(sn_hub_client *client)
{
    sn_http_destroy(client->http);
    sn_arena_clear(&client->arena);
    *client = (sn_hub_client){ 0 };
}

static sn_status go_online(sn_hub_client *client, sn_error *error)
{
    if (client->http)
        return SN_OK;
    if (!sn_url_may_lead_to("", client->config.endpoint))
        return sn_fail(error, SN_BAD_ARGUMENT, "HF_ENDPOINT must start with https:// or http://");
    if (sn_hub_read_token(&client->config, &client->arena, &client->token, error) ||
        sn_hub_hashes_open(error))
        return error->status;
    return sn_http_create(&client->http, error);
}

/* ---- Refusals. They quote nothing from a server, which could be the token. ---- */

static bool is_passing_trouble(int status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

static const char *advice_on_access(const sn_hub_client *client)
{
    return client->token ? "check that your token is valid and has access to it"
                         : "set HF_TOKEN, or run `hf auth login`";
}

static sn_status explain_refusal(sn_hub_client *client, const char *host, sn_error *error)
{
    const sn_hub_reply *reply = &client->reply;
    client->may_retry = is_passing_trouble(reply->status);
    if (reply->code == SN_HUB_GATED)
        return sn_fail(error, SN_IO, "the repository is gated; accept its terms at %s, and %s",
                       host, advice_on_access(client));
    if (reply->code == SN_HUB_NO_REVISION)
        return sn_fail(error, SN_IO, "the repository has no such branch, tag or commit");
    if (reply->code == SN_HUB_NO_ENTRY)
        return sn_fail(error, SN_IO, "the repository has no such file");
    /* The Hub does not tell strangers which of the two it is. */
    if (reply->status == 401 || reply->status == 403 || reply->status == 404)
        return sn_fail(error, SN_IO,
                       "%s answers %d: it does not exist, or is private; check the spelling, or %s",
                       host, reply->status, advice_on_access(client));
    if (reply->status == 429)
        return sn_fail(error, SN_IO, "%s answers 429: too many requests", host);
    return sn_fail(error, SN_IO, "%s answers %d", host, reply->status);
}

/* ---- Asking ---- */

static bool describes_a_file(const sn_hub_reply *reply, bool leaves_endpoint)
{
    return reply->linked_etag[0] || (leaves_endpoint && reply->etag[0] && reply->commit[0]);
}

/* The endpoint by its name, and any other by its part in the download. */
static sn_phrase name_host(sn_hub_client *client, bool is_endpoint)
{
    const char *host = sn_url_host(&client->arena, client->config.endpoint);
    return sn_phrase_format(is_endpoint ? "%s" : "the server that %s redirects to",
                            host ? host : "the Hub");
}

static sn_status follow_redirects(sn_hub_client *client, sn_http_request *request, sn_error *error)
{
    bool is_at_endpoint = true;
    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        const sn_phrase host = name_host(client, is_at_endpoint);
        sn_http_outcome outcome;
        request->token = is_at_endpoint ? client->token : NULL;
        if (!request->url)
            return sn_fail_no_memory(error);
        if (sn_http_send(client->http, request, &outcome, error) != SN_OK)
            return error->status;
        client->reply = outcome.reply;
        if (outcome.reply.status == 200 || outcome.reply.status == 206 ||
            outcome.reply.status == 0) {
            client->may_retry = outcome.fault && !outcome.is_fault_lasting;
            return outcome.fault ? sn_fail(error, SN_IO, "cannot %s %s: %s",
                                           outcome.reply.status ? "read from" : "reach", host.text,
                                           outcome.fault)
                                 : SN_OK;
        }
        if (!sn_hub_reply_redirects(&outcome.reply) || !outcome.location)
            return explain_refusal(client, host.text, error);

        is_at_endpoint &= sn_url_has_origin_of(outcome.location, client->config.endpoint);
        if (!request->take && describes_a_file(&outcome.reply, !is_at_endpoint))
            return SN_OK;
        if (!sn_url_may_lead_to(request->url, outcome.location))
            return sn_fail(error, SN_IO, "%s redirects to an address that is not https://",
                           host.text);
        request->url = sn_arena_format(&client->arena, "%s", outcome.location);
    }
    return sn_fail(error, SN_IO, "%s redirects more than %d times", name_host(client, true).text,
                   MOST_REDIRECTS);
}

sn_status sn_hub_ask(sn_hub_client *client, const char *path, sn_http_request request,
                     sn_error *error)
{
    const sn_hub_config *config = &client->config;
    client->reply = sn_hub_reply_empty();
    client->may_retry = false;
    if (go_online(client, error) != SN_OK)
        return error->status;
    const sn_arena_mark mark = sn_arena_save(&client->arena);
    request.url = sn_arena_format(&client->arena, "%s/%s", config->endpoint, path);
    request.certificates = config->certificates;
    const sn_status status = follow_redirects(client, &request, error);
    sn_arena_rewind(&client->arena, mark);
    return status;
}

/* ---- Trying again ---- */

sn_status sn_hub_sleep(double seconds, sn_error *error)
{
    const double end = sn_clock_seconds() + seconds;
    while (!sn_signals_ask_to_stop() && sn_clock_seconds() < end)
        sn_clock_sleep(SLEEP_SLICE_SECONDS);
    return sn_signals_ask_to_stop() ? sn_fail(error, SN_CANCELLED, "interrupted") : SN_OK;
}

bool sn_hub_wait_to_retry(sn_hub_client *client, int *failures, sn_error *error)
{
    if (!client->may_retry)
        return false;
    const int64_t asked =
        is_passing_trouble(client->reply.status) ? client->reply.retry_seconds : 0;
    if (asked > LONGEST_PAUSE_SECONDS) {
        sn_text_append(error->message, sizeof error->message,
                       "; it asks for a wait of %" PRId64 " minutes", asked / 60);
        return false;
    }
    if (++*failures == MOST_ATTEMPTS) {
        sn_text_append(error->message, sizeof error->message,
                       "; after %d attempts, check the connection or try again later", *failures);
        return false;
    }
    const double pause = FIRST_PAUSE_SECONDS * (1 << (*failures - 1));
    const double seconds = (double)asked > pause ? (double)asked : pause;
    client->observer->note("%s; trying again in %g s", error->message, seconds);
    return sn_hub_sleep(seconds, error) == SN_OK;
}
