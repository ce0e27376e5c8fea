#include "formats/jobs/expect/expect.h"

#include "core/base/memory.h"
#include "formats/jobs/marks/marks.h"

sn_status sn_expect_open(sn_expectation *e, sn_error *error)
{
    e->report = (sn_report){ .command = "run", .subject = e->path };
    return sn_stored_read(&e->stored, e->path, e->max_depth, error);
}

void sn_expect_close(sn_expectation *e)
{
    sn_stored_release(&e->stored);
    sn_arena_clear(&e->scratch);
    sn_arena_clear(&e->report.arena);
}

void sn_expect_note_inputs(sn_expectation *e, const sn_names *names)
{
    for (int64_t i = 0; e->path && !e->knows_all_inputs && i < names->count; i++)
        sn_stored_note_input(&e->stored, sn_names_at(names, i));
    if (names->count > 0)
        e->knows_all_inputs = true;
}

static void add_verdict(sn_expectation *e, const char *name, const char *fault)
{
    const sn_check check = { .name = name, .passed = !fault, .message = fault };
    sn_report_add_check(&e->report, check);
    if (fault)
        sn_check_write(check, e->log);
}

sn_status sn_expect_add(sn_expectation *e, const sn_record *record, sn_error *error)
{
    if (!e->path)
        return SN_OK;
    sn_arena_clear(&e->scratch);
    const char *name = sn_stored_name(&e->scratch, record);
    if (!name)
        return sn_fail_no_memory(error);
    const sn_stored_record *stored = sn_stored_take(&e->stored, name);
    sn_result_difference difference = { 0 };
    const char *fault = NULL;
    if (!stored)
        fault = "there is no stored result for it";
    else if (record->error)
        fault = record->error;
    else if (!stored->result)
        fault = "the stored record is an error";
    else if (sn_result_compare(record->result, stored->result, &e->tolerance, &difference, error))
        return error->status;
    else if (!difference.matches)
        fault = difference.description;
    e->has_substance |= difference.has_substance;
    add_verdict(e, name, fault);
    return SN_OK;
}

void sn_expect_finish(sn_expectation *e, bool was_cut_short)
{
    if (was_cut_short)
        add_verdict(e, e->path, "the output was closed before every input had been compared");
    for (int64_t i = 0; i < e->stored.count && e->knows_all_inputs && !was_cut_short; i++)
        if (!e->stored.records[i].has_input)
            add_verdict(e, e->stored.records[i].name,
                        "it has a stored result, but was not among the inputs");
    if (!e->has_substance && e->report.failed_count == 0)
        add_verdict(e, e->path, SN_NOTHING_COMPARED);
}
