/* The settings chosen so far. Sources are asked from the strongest down, and the first to offer a
 * setting decides it. */
#ifndef SN_RECIPE_CHOICES_H
#define SN_RECIPE_CHOICES_H

#include "formats/recipe/settings.h"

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
} sn_choice;

/* May be copied. Running out of memory is left to the arena's flag. */
typedef struct {
    sn_arena *arena;
    sn_choice items[SN_MAX_SETTINGS];
} sn_choices;

/* Ignores a malformed value, so that a stray one in a side file leaves the setting open. */
void sn_choices_offer(sn_choices *choices, sn_origin from, const char *name, const char *format,
                      ...) SN_PRINTF(4, 5);
/* Offers each of "name=value name=value". */
void sn_choices_offer_list(sn_choices *choices, sn_origin from, const char *list);
void sn_choices_offer_all(sn_choices *choices, sn_origin from, const sn_settings *settings);
void sn_choices_forget(sn_choices *choices, const char *name);

sn_choice sn_choices_get(const sn_choices *choices, const char *name);
bool sn_choices_has(const sn_choices *choices, const char *name);
bool sn_choices_is(const sn_choices *choices, const char *name, const char *text);
/* Whether the user gave this very setting, in a flag or a recipe. */
bool sn_choices_insist(const sn_choices *choices, const char *name);

/* Settings that are still open take their defaults. */
sn_parsed sn_choices_parse(const sn_choices *choices);

#endif
