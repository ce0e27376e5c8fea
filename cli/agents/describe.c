/* What `info` says about a policy. */
#include <inttypes.h>
#include <string.h>

#include "cli/agents/agents.h"
#include "cli/terminal/print.h"
#include "core/base/phrase.h"

/* One number, or the text of several. */
static sn_cell value_cell(const sn_tensor *constant, char *text, size_t size)
{
    if (!constant)
        return sn_cell_empty();
    int64_t value = 0;
    text[0] = '\0';
    for (int64_t i = 0; i < sn_tensor_count(constant); i++) {
        sn_tensor_read_ints(constant, i, 1, &value);
        sn_text_append(text, size, "%s%" PRId64, i > 0 ? "," : "", value);
    }
    return sn_tensor_count(constant) == 1 ? sn_cell_integer(value) : sn_cell_text(text);
}

void agents_describe(const sn_model *model, sn_report *report)
{
    static const sn_column term_columns[] = {
        { "name", "name" },
        { "value", "value" },
        { "meaning", "meaning" },
    };
    static const sn_column state_columns[] = { { "output", "output" }, { "input", "next input" } };
    sn_policy_term term;
    for (int i = 0; sn_policy_term_at(model, i, &term); i++) {
        if (i == 0)
            sn_report_add_dictionary(report, "policy", "ML-Agents policy", term_columns,
                                     COUNT_OF(term_columns));
        char text[256];
        sn_report_add_row(report, (sn_cell[]){ sn_cell_text(term.name),
                                               value_cell(term.value, text, sizeof text),
                                               sn_cell_text(term.meaning) });
    }
    sn_state_pair pair;
    for (int i = 0; sn_model_state_at(model, i, &pair); i++) {
        if (i == 0)
            sn_report_add_table(report, "state", "State", state_columns, COUNT_OF(state_columns));
        sn_report_add_row(report,
                          (sn_cell[]){ sn_cell_text(pair.output), sn_cell_text(pair.input) });
    }
}

void agents_check_outputs(const sn_model *model, const sn_worker *worker)
{
    const sn_tensor *action = sn_worker_find_output(worker, "action");
    if (!action || sn_tensor_rank(action) == 0)
        return;
    const int64_t width = sn_tensor_dims(action)[sn_tensor_rank(action) - 1];
    const int64_t declared = sn_policy_constant(model, "action_output_shape", width);
    if (width != declared)
        print_warning("the policy declares %" PRId64 " actions, but 'action' has %" PRId64
                      "; converters of early 2019 broke policies with several branches, so export "
                      "it again",
                      declared, width);
}
