/* Regular expressions, and RegexFullMatch. */
#include "core/engine/ops/text/regex.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/engine/ops/support.h"
#include "core/engine/ops/text/text.h"

enum { WORKSPACE_INTS = 1 << 15 };

static void *allocate_in_scratch(size_t size, void *arena)
{
    return sn_arena_alloc(arena, size);
}

static void leave_in_scratch(void *memory, void *arena)
{
    (void)memory;
    (void)arena;
}

static sn_status fail_in_pcre(sn_call *call, const char *pattern, int code)
{
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return sn_fail_no_memory(call->error);
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(code, cause, sizeof cause);
    return sn_fail(call->error, SN_BAD_VALUE, "pattern \"%.200s\": %s", pattern,
                   (const char *)cause);
}

sn_status sn_regex_compile(sn_call *call, const char *pattern, sn_regex *regex)
{
    pcre2_general_context *memory =
        pcre2_general_context_create(allocate_in_scratch, leave_in_scratch, call->host->scratch);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    *regex = (sn_regex){
        .pattern = pattern,
        .match = memory ? pcre2_match_data_create(1, memory) : NULL,
        .workspace = sn_scratch(call, WORKSPACE_INTS, sizeof(int)),
    };
    if (!context || !regex->match || !regex->workspace)
        return sn_fail_no_memory(call->error);
    int problem = 0;
    PCRE2_SIZE where = 0;
    const uint32_t options =
        PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_POSSESS | PCRE2_NEVER_BACKSLASH_C;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &problem,
                                &where, context);
    return regex->code ? SN_OK : fail_in_pcre(call, pattern, problem);
}

sn_status sn_regex_find(sn_call *call, const sn_regex *regex, const char *text, size_t length,
                        size_t offset, uint32_t options, sn_regex_match *match)
{
    const int found = pcre2_dfa_match(regex->code, (PCRE2_SPTR)text, length, offset,
                                      options | (offset > 0 ? PCRE2_NO_UTF_CHECK : 0), regex->match,
                                      NULL, regex->workspace, WORKSPACE_INTS);
    const bool is_not_utf8 = found <= PCRE2_ERROR_UTF8_ERR1 && found >= PCRE2_ERROR_UTF8_ERR21;
    /* The longest match comes first. */
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(regex->match);
    *match = found >= 0 ? (sn_regex_match){ true, ends[0], ends[1] } : (sn_regex_match){ 0 };
    if (found < 0 && found != PCRE2_ERROR_NOMATCH && !is_not_utf8)
        return fail_in_pcre(call, regex->pattern, found);
    return call->host->poll_cancel(call);
}

typedef struct {
    const char *pattern;
} full_match;

static const sn_attr regex_attrs[] = { SN_ATTR_STRING(full_match, pattern, ""), { 0 } };

static sn_status regex_infer(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    const sn_status status = sn_check_type(call, "the input", x, SN_STRINGS_ONLY);
    return status == SN_OK ? sn_output_shape(call, 0, SN_BOOL, x->rank, x->dims) : status;
}

static sn_status regex_run(sn_call *call)
{
    const full_match *op = call->params;
    const char *const *strings = call->in[0]->data;
    bool *matches = call->out[0]->data;
    sn_regex regex;
    sn_status status = sn_regex_compile(call, op->pattern, &regex);
    for (int64_t i = 0; i < sn_count(call->in[0]) && status == SN_OK; i++) {
        const size_t length = strlen(strings[i]);
        sn_regex_match match;
        status = sn_regex_find(call, &regex, strings[i], length, 0, PCRE2_ANCHORED, &match);
        matches[i] = match.is_found && match.end == length;
    }
    return status;
}

const sn_op sn_op_regex_full_match = {
    .name = "RegexFullMatch",
    .since = 20,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = regex_attrs,
    .params_size = sizeof(full_match),
    .infer = regex_infer,
    .run = regex_run,
};
