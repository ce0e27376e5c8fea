/* The files that earlier jobs wrote inside an input folder, such as drawings and sorted copies.
 * Taken for inputs, they would count each photo twice. */
#ifndef SN_SOURCES_EARLIER_OUTPUTS_H
#define SN_SOURCES_EARLIER_OUTPUTS_H

#include "core/base/map.h"

/* Empty when zeroed. Clear its arena afterwards. */
typedef struct {
    sn_arena arena;
    sn_map claims; /* by their files' paths */
} sn_earlier_outputs;

/* Adds what the folder's ledgers list. One that cannot be read lists nothing. */
sn_status sn_earlier_outputs_add(sn_earlier_outputs *outputs, const char *folder, sn_error *error);
/* `path` must start with the folder as it was spelt above. */
bool sn_is_earlier_output(const sn_earlier_outputs *outputs, const char *path);

#endif
