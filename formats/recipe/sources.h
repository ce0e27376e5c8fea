/* The files and metadata that offer settings to a setup. */
#ifndef SN_RECIPE_SOURCES_H
#define SN_RECIPE_SOURCES_H

#include <jansson.h>

#include "core/vision/recipe/preprocessing.h"
#include "core/vision/recipe/setup.h"
#include "formats/labels/labels.h"

/* Adds to the setup's `files`, which no output may replace. */
void sn_setup_note_file(sn_setup *setup, const char *path);
/* The path of a file in the model's folder, which is noted; or NULL if there is no such file.
 * sn_side_files_of must list it too, or it is not downloaded. */
const char *sn_setup_find_file(sn_setup *setup, const char *prefix, const char *name);

/* ---- Sources, from the strongest down ---- */

/* Offers the settings, then their preset's, and loads their labels. */
sn_status sn_offer_given(sn_setup *setup, sn_origin from, const sn_settings *settings,
                         sn_error *error);
/* `given` may be NULL. */
sn_status sn_offer_recipe_file(sn_setup *setup, const sn_settings *given, sn_error *error);
/* Returns whether it is a model of Ultralytics', which needs no side files. */
bool sn_offer_metadata(sn_setup *setup);
void sn_offer_side_files(sn_setup *setup);

/* Loads the models of the setup's `chain`. */
sn_status sn_load_stages(sn_setup *setup, const sn_setup_options *options, sn_error *error);

/* ---- Descriptions of preprocessing ---- */

/* Hugging Face's preprocessor_config.json. `config` is its config.json, or NULL. */
void sn_read_processor(sn_preprocessing *out, const json_t *file, const json_t *config);
/* timm's `pretrained_cfg`, and its `model_args` or NULL. */
void sn_read_timm(sn_preprocessing *out, const json_t *pretrained, const json_t *model_args);

void sn_preprocessing_refuse_key(sn_preprocessing *out, const char *key, const json_t *value);

/* Reads a number, or a list of 1, 3 or 4. Returns the count, or 0 for anything else. */
int sn_read_channel_numbers(const json_t *value, double numbers[4]);
/* NAME.labels.txt or labels.txt, unless there are labels already. */
void sn_offer_labels_beside(sn_setup *setup);

#endif
