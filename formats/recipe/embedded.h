/* A recipe inside a model's metadata. It is beaten only by flags and by a recipe file. */
#ifndef SN_RECIPE_EMBEDDED_H
#define SN_RECIPE_EMBEDDED_H

#include "sennet_recipe.h"

#define SN_RECIPE_METADATA_KEY "sennet_recipe"

/* The value for that key, for the caller to free; NULL if the setup has nothing to say. Without
 * `keeps_guesses`, what was guessed is left to be guessed again. */
sn_status sn_setup_embed(const sn_setup *setup, bool keeps_guesses, char **out, sn_error *error);

#endif
