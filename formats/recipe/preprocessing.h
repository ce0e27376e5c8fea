/* The preprocessing that a side file describes. It is read whole before any of it is offered, as
 * its parts only make sense together. */
#ifndef SN_RECIPE_PREPROCESSING_H
#define SN_RECIPE_PREPROCESSING_H

#include <jansson.h>

#include "core/vision/image/sizes.h"
#include "formats/recipe/choices.h"

typedef struct {
    sn_choices settings;
    sn_origin from;
    /* The tensor's size as the model or the user has it, which the file's sizes follow; or 0. */
    sn_extent wanted;
    sn_extent stated;    /* the tensor's size as the file has it; 0 if it follows the image */
    const char *refusal; /* what is not implemented, as "the key ..."; or NULL */
} sn_preprocessing;

/* A value that the setting does not take is refused. */
void sn_preprocessing_set(sn_preprocessing *out, const char *name, const char *format, ...)
    SN_PRINTF(3, 4);
void sn_preprocessing_set_size(sn_preprocessing *out, const char *name, sn_extent size);
/* One number for all channels, or one for each. */
void sn_preprocessing_set_numbers(sn_preprocessing *out, const char *name, const double *numbers,
                                  int count);
/* Keeps the first reason. */
void sn_preprocessing_refuse(sn_preprocessing *out, const char *format, ...) SN_PRINTF(2, 3);
void sn_preprocessing_refuse_key(sn_preprocessing *out, const char *key, const json_t *value);

/* Reads a number, or a list of 1, 3 or 4. Returns the count, or 0 for anything else. */
int sn_read_channel_numbers(const json_t *value, double numbers[4]);

/* Whether a setting of the group SN_SETTING_IMAGE has any effect beside the others. */
bool sn_preprocess_uses(const sn_preprocess *image, const char *setting);
/* The settings that only refine a certain fit. NULL past the last. */
const char *sn_refinement_at(int index);

/* Offers the settings, but for those that would not go with what stronger sources chose. */
void sn_offer_preprocessing(sn_choices *choices, const sn_preprocessing *preprocessing);
/* A caller's defaults refine their own fit, not one that the model's files chose. */
void sn_drop_default_refinements(sn_choices *choices);
/* Whether the user's flags or recipe leave nothing to a side file, as a saved recipe does. */
bool sn_preprocessing_is_complete(const sn_choices *choices);

/* Hugging Face's preprocessor_config.json. `config` is its config.json, or NULL. */
void sn_read_processor(sn_preprocessing *out, const json_t *file, const json_t *config);
/* timm's `pretrained_cfg`, and its `model_args` or NULL. */
void sn_read_timm(sn_preprocessing *out, const json_t *pretrained, const json_t *model_args);

#endif
