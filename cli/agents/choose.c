/* --branches: choosing discrete actions for the policies that only give their log-probabilities. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/agents/step_parts.h"
#include "cli/terminal/print.h"

enum { MOST_BRANCHES = 256 };

typedef struct {
    int count; /* 0 if the text is not a list of sizes */
    int64_t sizes[MOST_BRANCHES], total;
} branch_list;

static branch_list parse_branches(const char *text)
{
    branch_list branches = { 0 };
    while (branches.count < MOST_BRANCHES) {
        char *end = NULL;
        const long long size = strtoll(text, &end, 10);
        if (size < 1 || size > INT32_MAX || (*end && *end != ','))
            break;
        branches.sizes[branches.count++] = size;
        branches.total += size;
        if (!*end)
            return branches;
        text = end + 1;
    }
    return (branch_list){ 0 };
}

exit_status choose_check_options(const cli_options *options, const sn_model *model)
{
    const char *text = options_text(options, "branches", NULL);
    if (!text && sn_model_is_policy(model) && sn_model_find_input(model, "prev_action") >= 0)
        print_note("'prev_action' is zeros unless a line gives it; --branches fills it in");
    if (text && parse_branches(text).count == 0)
        return usage_error("--branches takes the size of each branch, such as 3,2, not '%s'", text);
    if (text && !sn_policy_log_probabilities(model))
        return usage_error("--branches is for policies whose actions are log-probabilities, and "
                           "this model has none");
    return EXIT_OK;
}

/* The largest value after adding Gumbel noise is a draw in proportion to exp(value). */
static int64_t draw(const sn_tensor *values, int64_t first, int64_t count, unsigned short *stream)
{
    int64_t chosen = 0;
    double best = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        sn_tensor_read_doubles(values, first + i, 1, &value);
        if (stream)
            value -= log(-log(erand48(stream)));
        if (value > best) {
            best = value;
            chosen = i;
        }
    }
    return chosen;
}

sn_status choose_actions(const cli_options *options, const sn_tensor *log_probabilities,
                         uint64_t seed, sn_tensor **out, sn_error *error)
{
    const branch_list branches = parse_branches(options_text(options, "branches", ""));
    const int rank = sn_tensor_rank(log_probabilities);
    if (rank == 0 || branches.total == 0 ||
        sn_tensor_dims(log_probabilities)[rank - 1] != branches.total)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--branches adds up to %" PRId64 ", but the actions are %s", branches.total,
                       sn_tensor_text(log_probabilities).text);
    const int64_t dims[] = { sn_tensor_count(log_probabilities) / branches.total, branches.count };
    const sn_status status = sn_tensor_create(NULL, SN_INT64, 2, dims, out, error);
    unsigned short stream[3];
    agents_seed_stream(~seed, stream);
    for (int64_t i = 0, first = 0; status == SN_OK && i < dims[0] * dims[1]; i++) {
        const int64_t size = branches.sizes[i % branches.count];
        const int64_t chosen =
            draw(log_probabilities, first, size, options_has(options, "no-noise") ? NULL : stream);
        sn_tensor_write_ints(*out, i, 1, &chosen);
        first += size;
    }
    return status;
}
