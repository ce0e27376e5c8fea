/* RegexFullMatch. PCRE2 reads RE2's syntax, and its DFA matcher never backtracks, like RE2. */
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/memory.h"
#include "core/ops/support.h"
#include "core/ops/text/text.h"

enum { WORKSPACE_INTS = 1 << 15 };

typedef struct {
    const char *pattern;
} regex;

static const sn_attr regex_attrs[] = { SN_ATTR_STRING(regex, pattern, ""), { 0 } };

static void *allocate_in_scratch(size_t size, void *arena)
{
    return sn_arena_alloc(arena, size);
}

static void leave_in_scratch(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

static sn_status fail_in_pcre(sn_call *call, int code)
{
    const regex *op = call->params;
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return sn_fail_no_memory(call->error);
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(code, cause, sizeof cause);
    return sn_fail(call->error, SN_BAD_VALUE, "pattern \"%.200s\": %s", op->pattern,
                   (const char *)cause);
}

static sn_status regex_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const sn_status status = sn_check_type(call, "the input", x, SN_STRINGS_ONLY);
    return status == SN_OK ? sn_output_shape(call, 0, SN_BOOL, x->rank, x->dims) : status;
}

static sn_status match_all(sn_call *call, const pcre2_code *code, pcre2_match_data *match)
{
    const char *const *strings = call->in[0]->data;
    bool *matches = call->out[0]->data;
    int *workspace = sn_scratch(call, WORKSPACE_INTS, sizeof *workspace);
    sn_status status = workspace ? SN_OK : SN_NO_MEMORY;
    for (int64_t i = 0; i < sn_count(call->in[0]) && status == SN_OK; i++) {
        const size_t length = strlen(strings[i]);
        const int found = pcre2_dfa_match(code, (PCRE2_SPTR)strings[i], length, 0, 0, match, NULL,
                                          workspace, WORKSPACE_INTS);
        const bool is_not_utf8 = found <= PCRE2_ERROR_UTF8_ERR1 && found >= PCRE2_ERROR_UTF8_ERR21;
        if (found < 0 && found != PCRE2_ERROR_NOMATCH && !is_not_utf8)
            return fail_in_pcre(call, found);
        /* The longest match comes first. */
        matches[i] = found >= 0 && pcre2_get_ovector_pointer(match)[1] == length;
        status = call->host->check_in(call);
    }
    return status;
}

static sn_status regex_run(sn_call *call)
{
    const regex *op = call->params;
    pcre2_general_context *memory =
        pcre2_general_context_create(allocate_in_scratch, leave_in_scratch, call->host->scratch);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    pcre2_match_data *match = memory ? pcre2_match_data_create(1, memory) : NULL;
    if (!context || !match)
        return sn_fail_no_memory(call->error);
    int problem = 0;
    PCRE2_SIZE where = 0;
    const uint32_t options =
        PCRE2_UTF | PCRE2_ANCHORED | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_POSSESS;
    const pcre2_code *code = pcre2_compile((PCRE2_SPTR)op->pattern, PCRE2_ZERO_TERMINATED, options,
                                           &problem, &where, context);
    return code ? match_all(call, code, match) : fail_in_pcre(call, problem);
}

const sn_op sn_op_regex_full_match = {
    .name = "RegexFullMatch",
    .since = 20,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = regex_attrs,
    .params_size = sizeof(regex),
    .infer = regex_infer,
    .run = regex_run,
};
