/* sennet ops: lists the supported operators. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/gate.h"
#include "cli/terminal/print.h"
#include "core/base/sort.h"
#include "sennet_load.h"

static int by_domain_and_name(const void *left, const void *right)
{
    const sn_operator *a = left, *b = right;
    const int domains = strcmp(a->domain, b->domain), names = strcmp(a->name, b->name);
    if (domains != 0)
        return domains;
    return names != 0 ? names : a->since - b->since;
}

static exit_status list_operators(const cli_options *options, sn_report *report)
{
    static const sn_column columns[] = {
        { "name", "operator" },      { "domain", "domain" },        { "since", "from opset" },
        { "newest", "up to opset" }, { "is_function", "expanded" },
    };
    (void)options;
    sn_operator probe;
    int count = 0;
    while (sn_operator_at(count, &probe))
        count++;
    sn_operator *operators = calloc((size_t)count + 1, sizeof *operators);
    if (!operators)
        return report_no_memory();
    for (int i = 0; i < count; i++)
        sn_operator_at(i, &operators[i]);
    sn_sort(operators, (size_t)count, sizeof *operators, by_domain_and_name);

    sn_report_add_table(report, "operators", "By domain and name", columns, SN_COUNT_OF(columns));
    for (int i = 0; i < count; i++) {
        const sn_operator *op = &operators[i];
        sn_report_add_row(
            report, (sn_cell[]){ sn_cell_text(op->name), sn_cell_text(sn_domain_name(op->domain)),
                                 sn_cell_integer(op->since), sn_cell_integer(op->newest),
                                 sn_cell_flag(op->is_function) });
    }
    sn_report_add_fact(report, "count", "operators", sn_cell_integer(count));
    free(operators);
    return EXIT_OK;
}

exit_status command_ops(const cli_options *options)
{
    /* The Markdown form is docs/operators.md. */
    if (gate_format(options) == SN_REPORT_MARKDOWN)
        puts("# Operators\n\n"
             "sennet runs each of these with the meaning that it had in the model's opset. An\n"
             "expanded operator runs as a graph of others. `sennet info MODEL` lists those of a\n"
             "model, and ends with status 3 if any is missing here.\n\n"
             "This page is the output of `sennet ops --format markdown`.\n");
    return gate_run(options, NULL, list_operators);
}
