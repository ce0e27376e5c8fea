/* The preprocessing that a side file describes. It is read whole before any of it is offered, as
 * its parts only make sense together. */
#ifndef SN_RECIPE_PREPROCESSING_H
#define SN_RECIPE_PREPROCESSING_H

#include "core/vision/image/sizes.h"
#include "core/vision/recipe/asked.h"

typedef struct {
    sn_asked settings;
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

/* Whether a setting of the group SN_SETTING_IMAGE has any effect beside the others. */
bool sn_preprocess_uses(const sn_preprocess *image, const char *setting);
/* The settings that only refine a certain fit. NULL past the last. */
const char *sn_refinement_at(int index);

/* Offers the settings, but for those that would not go with what stronger sources chose. */
void sn_offer_preprocessing(sn_asked *asked, const sn_preprocessing *preprocessing);
/* A caller's defaults refine their own fit, not one that the model's files chose. */
void sn_drop_default_refinements(sn_asked *asked);
/* Whether the user's flags or recipe leave nothing to a side file, as a saved recipe does. */
bool sn_preprocessing_is_complete(const sn_asked *asked);

#endif
