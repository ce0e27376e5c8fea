/* sn_setup_create in parts, for a caller that has its own way to set up each model. */
#ifndef SN_RECIPE_STAGES_H
#define SN_RECIPE_STAGES_H

#include "sennet_recipe.h"

/* Loads the models of the later stages, but leaves them out of the recipe. */
sn_status sn_setup_create_alone(sn_model *model, const char *model_path,
                                const sn_settings *settings, const sn_setup_options *options,
                                sn_setup **out, sn_error *error);

/* It has the parameters of sn_setup_create. */
typedef sn_status sn_setup_maker(void *context, sn_model *model, const char *model_path,
                                 const sn_settings *settings, const sn_setup_options *options,
                                 sn_setup **out, sn_error *error);

/* Makes their setups in turn, and adds them to the recipe of `first`. */
sn_status sn_setup_add_stages(sn_setup *first, const sn_setup_options *options,
                              sn_setup_maker *make, void *context, sn_error *error);

/* Gives `settings` the later stages that were asked of a setup or, if that is NULL, those of
 * `fallback`. */
sn_status sn_settings_take_stages(sn_settings *settings, const sn_setup *setup,
                                  const sn_settings *fallback, sn_error *error);

#endif
