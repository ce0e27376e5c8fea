#include "formats/hub/reply.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/numbers.h"
#include "formats/text/file.h"

/* No header that is read here comes near this. */
enum { LONGEST_LINE = 256, MOST_DIGITS = 18 };

/* What follows `start`, if the text begins with it in any letter case. */
static const char *after(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* The number at the start of `text`, which must end there or go on with one of `followers`. */
static int64_t number_at(const char *text, const char *followers)
{
    const size_t digits = text ? strspn(text, "0123456789") : 0;
    if (digits == 0 || digits > MOST_DIGITS || !strchr(followers, text[digits]))
        return -1;
    return strtoll(text, NULL, 10);
}

static void read_etag(char *value, char etag[SN_SHA256_LENGTH + 1])
{
    value += after(value, "W/") ? strlen("W/") : 0;
    value += *value == '"';
    value[strcspn(value, "\"")] = '\0';
    const bool is_hash =
        sn_hub_is_hex(value, SN_SHA1_LENGTH) || sn_hub_is_hex(value, SN_SHA256_LENGTH);
    snprintf(etag, SN_SHA256_LENGTH + 1, "%.*s", is_hash ? SN_SHA256_LENGTH : 0, value);
}

/* As in "bytes 100-199/200". */
static void read_range(sn_hub_reply *reply, const char *value)
{
    const char *slash = strchr(value, '/');
    reply->range_start = number_at(after(value, "bytes "), "-");
    reply->range_total = slash ? number_at(slash + 1, "") : -1;
}

/* The Hub's own way to say when to come back: "api";r=0;t=55. */
static void read_rate_limit(sn_hub_reply *reply, const char *value)
{
    const char *remaining = strstr(value, "r="), *seconds = strstr(value, "t=");
    if (remaining && seconds && number_at(remaining + strlen("r="), "; ") == 0)
        reply->retry_seconds = number_at(seconds + strlen("t="), ";, ");
}

static sn_hub_error_code error_code_of(const char *value)
{
    static const char *const names[] = {
        [SN_HUB_NO_REPOSITORY] = "RepoNotFound",
        [SN_HUB_NO_REVISION] = "RevisionNotFound",
        [SN_HUB_NO_ENTRY] = "EntryNotFound",
        [SN_HUB_GATED] = "GatedRepo",
    };
    for (int code = SN_HUB_NO_CODE + 1; code < SN_COUNT_OF(names); code++)
        if (strcmp(value, names[code]) == 0)
            return (sn_hub_error_code)code;
    return SN_HUB_NO_CODE;
}

static void read_header(sn_hub_reply *reply, const char *name, char *value)
{
    if (strcmp(name, "x-repo-commit") == 0 && sn_hub_is_hex(value, SN_COMMIT_LENGTH))
        memcpy(reply->commit, value, sizeof reply->commit);
    else if (strcmp(name, "etag") == 0)
        read_etag(value, reply->etag);
    else if (strcmp(name, "x-linked-etag") == 0)
        read_etag(value, reply->linked_etag);
    else if (strcmp(name, "content-length") == 0)
        reply->length = number_at(value, "");
    else if (strcmp(name, "x-linked-size") == 0)
        reply->linked_size = number_at(value, "");
    else if (strcmp(name, "content-range") == 0)
        read_range(reply, value);
    else if (strcmp(name, "ratelimit") == 0)
        read_rate_limit(reply, value);
    else if (strcmp(name, "x-error-code") == 0)
        reply->code = error_code_of(value);
}

sn_hub_reply sn_hub_reply_empty(void)
{
    return (sn_hub_reply){
        .length = -1,
        .linked_size = -1,
        .range_start = -1,
        .range_total = -1,
        .retry_seconds = -1,
    };
}

void sn_hub_reply_read_line(sn_hub_reply *reply, const char *line, size_t length)
{
    char text[LONGEST_LINE] = "";
    memcpy(text, line, length < sizeof text ? length : sizeof text - 1);
    text[strcspn(text, "\r\n")] = '\0';
    if (after(text, "HTTP/")) {
        const char *space = strchr(text, ' ');
        *reply = sn_hub_reply_empty();
        reply->status = (int)sn_clamp(number_at(space ? space + 1 : NULL, " "), 0, 999);
        return;
    }
    char *colon = strchr(text, ':');
    if (!colon || length >= sizeof text)
        return;
    *colon = '\0';
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    read_header(reply, text, sn_trim(colon + 1));
}

bool sn_hub_reply_redirects(const sn_hub_reply *reply)
{
    return (reply->status >= 301 && reply->status <= 303) || reply->status == 307 ||
           reply->status == 308;
}
