#include "core/engine/ops/container/container.h"

const sn_op *const sn_container_ops[] = {
    &sn_op_concat_from_sequence, &sn_op_optional,          &sn_op_optional_get_element,
    &sn_op_optional_has_element, &sn_op_sequence_at,       &sn_op_sequence_construct,
    &sn_op_sequence_empty,       &sn_op_sequence_erase,    &sn_op_sequence_insert,
    &sn_op_sequence_length,      &sn_op_split_to_sequence, NULL,
};
