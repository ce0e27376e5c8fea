/* When each buffer is alive, from what the steps declare. */
#include "core/engine/cpu/schedule/lowering.h"

static void keep_alive(const sn_access *accesses, int count, int step)
{
    for (int i = 0; i < count; i++) {
        sn_buffer *buffer = accesses[i].buffer;
        if (!buffer)
            continue;
        buffer->first_step = (int)sn_min(buffer->first_step, step);
        buffer->last_step = step;
    }
}

void sn_find_lifetimes(sn_schedule *schedule)
{
    for (sn_buffer *buffer = schedule->buffers; buffer; buffer = buffer->next) {
        buffer->first_step = INT_MAX;
        buffer->last_step = -1;
    }
    for (int i = 0; i < schedule->step_count; i++) {
        const sn_step *step = &schedule->steps[i];
        keep_alive(step->reads, step->read_count, i);
        keep_alive(step->writes, step->write_count, i);
    }
    for (int i = 0; i < schedule->output_count; i++)
        if (schedule->outputs[i].buffer)
            schedule->outputs[i].buffer->last_step = schedule->step_count;
}

static int count_reads(const sn_step *step, const sn_buffer *buffer)
{
    int count = 0;
    for (int i = 0; i < step->read_count; i++)
        count += step->reads[i].buffer == buffer;
    return count;
}

/* The first donor of a run stays alive for them all, and the others take no memory of their own. */
void sn_share_donors(sn_schedule *schedule)
{
    for (int i = 0; i < schedule->step_count; i++) {
        const sn_step *step = &schedule->steps[i];
        sn_buffer *buffer = step->write_count > 0 ? step->writes[0].buffer : NULL;
        sn_buffer *donor = buffer ? buffer->donor : NULL;
        if (!donor)
            continue;
        sn_buffer *owner = donor->donor ? donor->donor : donor;
        const bool is_spent = owner->last_step == i && count_reads(step, donor) == 1;
        buffer->donor = is_spent ? owner : NULL;
        if (is_spent)
            owner->last_step = buffer->last_step;
    }
}
