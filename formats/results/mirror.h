#ifndef SN_RESULTS_MIRROR_H
#define SN_RESULTS_MIRROR_H

#include "formats/results/results.h"

/* The input without `base`, which may be NULL. A frame gets the name of an image. */
sn_path sn_relative_name(const char *base, const sn_record *record);

#endif
