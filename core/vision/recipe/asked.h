/* The settings chosen so far. Sources are asked from the strongest down, and the first to offer a
 * setting decides it. */
#ifndef SN_RECIPE_ASKED_H
#define SN_RECIPE_ASKED_H

#include "core/vision/recipe/settings.h"

typedef struct {
    sn_source source;
    const char *words;
} sn_origin;

#define SN_FROM_DEFAULT ((sn_origin){ SN_SOURCE_DEFAULT, "default" })
#define SN_FROM_GUESS ((sn_origin){ SN_SOURCE_GUESS, "guess" })
#define SN_FROM_SHAPE ((sn_origin){ SN_SOURCE_MODEL, "the model's input" })

typedef struct {
    const char *text; /* NULL until something is offered */
    sn_origin from;
} sn_asked_value;

/* May be copied. Running out of memory is left to the arena's flag. */
typedef struct {
    sn_arena *arena;
    sn_asked_value items[SN_MAX_SETTINGS];
} sn_asked;

/* Ignores a malformed value, so that a stray one in a side file leaves the setting open. */
void sn_asked_offer(sn_asked *asked, sn_origin from, const char *name, const char *format, ...)
    SN_PRINTF(4, 5);
/* Offers each of "name=value name=value". */
void sn_asked_offer_list(sn_asked *asked, sn_origin from, const char *list);
void sn_asked_offer_all(sn_asked *asked, sn_origin from, const sn_settings *settings);
void sn_asked_forget(sn_asked *asked, const char *name);

sn_asked_value sn_asked_get(const sn_asked *asked, const char *name);
bool sn_asked_has(const sn_asked *asked, const char *name);
bool sn_asked_is(const sn_asked *asked, const char *name, const char *text);
/* Whether the user gave this very setting, in a flag or a recipe. */
bool sn_asked_insist(const sn_asked *asked, const char *name);

/* Settings that are still open take their defaults. */
sn_resolved sn_asked_resolve(const sn_asked *asked);

#endif
