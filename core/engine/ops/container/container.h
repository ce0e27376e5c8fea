/* Operators on sequences and optionals. */
#ifndef SN_OPS_CONTAINER_CONTAINER_H
#define SN_OPS_CONTAINER_CONTAINER_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_sequence_empty, sn_op_sequence_construct, sn_op_sequence_length,
    sn_op_sequence_at, sn_op_sequence_insert, sn_op_sequence_erase;
extern const sn_op sn_op_split_to_sequence, sn_op_concat_from_sequence;
extern const sn_op sn_op_optional, sn_op_optional_has_element, sn_op_optional_get_element;

extern const sn_op *const sn_container_ops[];

#endif
