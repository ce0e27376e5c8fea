/* Turns indices into checked places in a tensor, for gathering from them or scattering to them. */
#ifndef SN_OPS_INDEX_PLACES_H
#define SN_OPS_INDEX_PLACES_H

#include "core/engine/ops/support.h"

/* `count` runs of `length` elements. */
typedef struct {
    const int64_t *starts;
    int64_t count, length;
} sn_places;

/* In all of these, input 0 is the data and input 1 holds the indices. */

/* Each index picks a slab along `axis`. The places are those within the first outer entry. */
sn_status sn_places_of_slabs(sn_call *call, int axis, sn_places *places);

/* Each index replaces one coordinate of its own position. */
sn_status sn_check_element_indices(const sn_call *call, int64_t axis);
/* Takes the places in the data of some of the indices, from number `first` on. Equal indices
 * along a row may come as one run. */
typedef void sn_visit_fn(const sn_call *call, void *context, const sn_places *places,
                         int64_t first);
/* Visits run side by side, but those of one place come in the order of the indices. */
sn_status sn_visit_elements(sn_call *call, int axis, sn_visit_fn *visit, void *context);
/* The same places, all at once. */
sn_status sn_places_of_elements(sn_call *call, int axis, sn_places *places);

/* Each row of indices gives the coordinates that follow the batch axes. The check also works out
 * the type and shape of all that is picked. */
sn_status sn_check_tuple_indices(const sn_call *call, int64_t batch_dims, sn_tensor *picked);
sn_status sn_places_of_tuples(sn_call *call, int batch_dims, sn_places *places);

/* Fills `out` from the places of each outer entry in turn. Entries are `stride` elements apart. */
sn_status sn_gather_places(sn_call *call, sn_tensor *out, const sn_places *places, int64_t stride);
/* Between the places in one array, and another that holds their runs one after the other. */
void sn_gather_runs(size_t element_size, char *to, const char *from, const sn_places *places);
void sn_scatter_runs(size_t element_size, char *to, const char *from, const sn_places *places);

#endif
