#include "core/engine/graph/op.h"

#include <inttypes.h>

#include "core/base/memory.h"

sn_status sn_check_tensor_size(const sn_tensor *tensor, uint64_t most_bytes, sn_error *error)
{
    if (sn_byte_size(tensor) <= most_bytes)
        return SN_OK;
    return sn_fail(error, SN_LIMIT,
                   "a tensor of %s is past the limit of %" PRIu64
                   " MiB; raise it with --max-tensor-size",
                   sn_tensor_text(tensor).text, most_bytes >> 20);
}

sn_status sn_output_shape(sn_call *call, int index, sn_type type, int rank, const int64_t *dims)
{
    sn_tensor *out = index < call->out_count ? call->out[index] : NULL;
    if (!out)
        return SN_OK;
    const sn_status status = sn_tensor_shape(out, type, rank, dims, call->error);
    return status == SN_OK ? sn_check_tensor_size(out, call->host->max_tensor_bytes, call->error)
                           : status;
}

sn_status sn_output_like(sn_call *call, int index, const sn_tensor *model)
{
    return sn_output_shape(call, index, model->type, model->rank, model->dims);
}

sn_status sn_output_create(sn_call *call, int index, sn_type type, int rank, const int64_t *dims)
{
    const sn_status status = sn_output_shape(call, index, type, rank, dims);
    if (status != SN_OK || index >= call->out_count || !call->out[index])
        return status;
    return sn_tensor_allocate(call->out[index], call->host->allocator, call->error);
}

void *sn_scratch(sn_call *call, int64_t count, size_t element_size)
{
    void *memory = sn_arena_array(call->host->scratch, count, element_size);
    if (!memory)
        sn_fail_no_memory(call->error);
    return memory;
}
