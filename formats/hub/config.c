#include "formats/hub/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/sys/environment.h"
#include "core/sys/files.h"
#include "core/sys/path.h"
#include "formats/text/file.h"

#define DEFAULT_ENDPOINT "https://huggingface.co"
#define VARIABLE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SPACES " \t\r\n"

enum { DEFAULT_SECONDS = 10, MOST_SECONDS = 3600 };

/* An empty variable counts as unset. */
static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = sn_environment_get(name);
    return value && *value ? value : fallback;
}

static bool is_true(const char *value)
{
    sn_phrase word = sn_phrase_format("%s", value ? value : "");
    for (char *letter = word.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return sn_is_word_of(word.text, "1 on yes true");
}

static int seconds_in(const char *name)
{
    const int64_t seconds = strtoll(variable_or(name, "0"), NULL, 10);
    return seconds > 0 ? (int)sn_min(seconds, MOST_SECONDS) : DEFAULT_SECONDS;
}

/* The value of the $NAME or ${NAME} at `*text`, which it then passes; else NULL. */
static const char *take_variable(const char **text)
{
    const bool has_braces = (*text)[1] == '{';
    const char *name = *text + 1 + has_braces;
    const int length = (int)strspn(name, VARIABLE_CHARACTERS);
    if (length == 0 || (has_braces && name[length] != '}'))
        return NULL;
    const char *value = sn_environment_get(sn_phrase_format("%.*s", length, name).text);
    if (value)
        *text = name + length + has_braces;
    return value;
}

/* Expands ~ and variables, which no shell has seen if they come from a Dockerfile or a .env file.
 * NULL for NULL, and for ~ without a home. */
static const char *expand(sn_arena *arena, const char *text)
{
    const bool starts_at_home = text && text[0] == '~' && strchr("/\\", text[1]);
    if (!text || (starts_at_home && !sn_environment_home()))
        return NULL;
    sn_path path = sn_path_format("%s", starts_at_home ? sn_environment_home() : "");
    for (text += starts_at_home; *text;) {
        const char *value = *text == '$' ? take_variable(&text) : NULL;
        if (value)
            path = sn_path_format("%s%s", path.text, value);
        else
            path = sn_path_format("%s%c", path.text, *text++);
    }
    sn_path_use_slashes(path.text);
    return sn_arena_format(arena, "%s", path.text);
}

static const char *under(sn_arena *arena, const char *folder, const char *name)
{
    return folder ? sn_arena_format(arena, "%s/%s", folder, name) : NULL;
}

sn_status sn_hub_config_read(sn_arena *arena, sn_hub_config *out, sn_error *error)
{
    const char *caches = variable_or("XDG_CACHE_HOME", "~/.cache");
    const char *home = variable_or("HF_HOME", under(arena, caches, "huggingface"));
    const char *cache = variable_or("HUGGINGFACE_HUB_CACHE", under(arena, home, "hub"));
    const char *endpoint = variable_or("HF_ENDPOINT", DEFAULT_ENDPOINT);
    size_t length = strlen(endpoint);
    while (length > 0 && endpoint[length - 1] == '/')
        length--;

    *out = (sn_hub_config){
        .cache = expand(arena, variable_or("HF_HUB_CACHE", cache)),
        .endpoint = sn_arena_text(arena, endpoint, length),
        .token_file = expand(arena, variable_or("HF_TOKEN_PATH", under(arena, home, "token"))),
        .certificates = variable_or("SSL_CERT_FILE", variable_or("CURL_CA_BUNDLE", NULL)),
        .is_offline =
            is_true(variable_or("HF_HUB_OFFLINE", variable_or("TRANSFORMERS_OFFLINE", NULL))),
        .makes_links = !is_true(variable_or("HF_HUB_DISABLE_SYMLINKS", NULL)),
        .answer_seconds = seconds_in("HF_HUB_ETAG_TIMEOUT"),
        .stall_seconds = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT"),
    };
    if (arena->failed)
        return sn_fail_no_memory(error);
    if (!out->cache)
        return sn_fail(error, SN_IO, "there is no home folder for the cache; set HF_HOME");
    return SN_OK;
}

/* A line break in a token would start another header. */
static sn_status keep_token(const char *text, const char *source, sn_arena *arena, const char **out,
                            sn_error *error)
{
    text += strspn(text, SPACES);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (text[length + strspn(text + length, SPACES)])
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s holds more than a token, which is one word of ASCII", source);
    if (length > 0)
        *out = sn_arena_text(arena, text, length);
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}

sn_status sn_hub_read_token(const sn_hub_config *config, sn_arena *arena, const char **out,
                            sn_error *error)
{
    *out = NULL;
    if (is_true(variable_or("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL)))
        return SN_OK;
    const char *name = variable_or("HF_TOKEN", NULL) ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
    if (keep_token(variable_or(name, ""), name, arena, out, error) != SN_OK)
        return error->status;
    /* In a shared HF_HOME, the file may be another user's. */
    char *text = NULL;
    sn_error ignored;
    if (*out || !config->token_file || !sn_file_is_regular(config->token_file) ||
        sn_read_text_file(config->token_file, &text, &ignored) != SN_OK)
        return SN_OK;
    const sn_status status = keep_token(text, config->token_file, arena, out, error);
    free(text);
    return status;
}
