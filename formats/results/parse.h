/* From jansson's trees to records. */
#ifndef SN_RESULTS_PARSE_H
#define SN_RESULTS_PARSE_H

#include <jansson.h>

#include "formats/results/results.h"

/* `owner` receives a result that holds the record's text, even if the record is of a failure. The
 * caller destroys it, whatever the outcome. */
sn_status sn_record_parse(const json_t *object, bool skip_masks, sn_record *record,
                          sn_result **owner, sn_error *error);
/* Adds the tensors of a record's "outputs", which may be NULL, to its result. */
sn_status sn_record_parse_outputs(sn_result *result, json_t *outputs, sn_error *error);

#endif
