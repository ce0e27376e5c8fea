/* Converters often drop a model's metadata. Where the second of two models would have to guess, it
 * takes the first one's settings, or the two would be fed differently. */
#ifndef SN_FORMATS_JOBS_DIFF_COUNTERPART_H
#define SN_FORMATS_JOBS_DIFF_COUNTERPART_H

#include "sennet_recipe.h"

/* The settings of `first` that suit the other model's ports. Destroy them whatever the outcome. */
sn_status sn_settings_for_counterpart(const sn_setup *first, const sn_model_info *other,
                                      sn_settings **out, sn_error *error);

#endif
