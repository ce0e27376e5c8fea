/* Operators on sequences and optionals. */
#ifndef SN_OPS_CONTAINER_CONTAINER_H
#define SN_OPS_CONTAINER_CONTAINER_H

#include "core/engine/graph/graph.h"

#define SN_CONTAINER_OPS(EACH)                                                                     \
    EACH(sn_op_sequence_empty), EACH(sn_op_sequence_construct), EACH(sn_op_sequence_length),       \
        EACH(sn_op_sequence_at), EACH(sn_op_sequence_insert), EACH(sn_op_sequence_erase),          \
        EACH(sn_op_split_to_sequence), EACH(sn_op_concat_from_sequence), EACH(sn_op_optional),     \
        EACH(sn_op_optional_has_element), EACH(sn_op_optional_get_element)
extern const sn_op SN_CONTAINER_OPS(SN_OP_NAME);

#endif
