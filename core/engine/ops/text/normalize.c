/* StringNormalizer: drops stop words and changes the case of the rest. Case follows Unicode's
 * simple mappings whatever `locale` says, so results do not depend on the installed locales. */
#include <string.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/engine/ops/support.h"
#include "core/engine/ops/text/text.h"
#include "core/sys/letters.h"

enum { KEEP_CASE, LOWER, UPPER };
static const char *const case_actions[] = { "NONE", "LOWER", "UPPER", NULL };

typedef struct {
    int case_change_action;
    bool is_case_sensitive;
    sn_strings stopwords;
} normalizer;

static const sn_attr normalizer_attrs[] = {
    SN_ATTR_CHOICE(normalizer, case_change_action, case_actions),
    SN_ATTR_BOOL(normalizer, is_case_sensitive, false),
    SN_ATTR(normalizer, stopwords, STRINGS),
    { 0 },
};

/* NULL when out of memory. */
static const char *with_case(const char *text, int action, sn_arena *arena)
{
    if (action == KEEP_CASE)
        return text;
    /* At worst, a stray byte becomes the three of the replacement character. */
    char *changed = sn_arena_array(arena, (int64_t)strlen(text) + 1, 3);
    for (char *end = changed; changed && *text;) {
        const uint32_t letter = sn_utf8_next(&text);
        end += sn_utf8_encode(action == LOWER ? sn_letter_lower(letter) : sn_letter_upper(letter),
                              end);
    }
    return changed;
}

static bool filter(sn_call *call, int64_t *kept)
{
    const normalizer *op = call->params;
    const int folding = op->is_case_sensitive ? KEEP_CASE : LOWER;
    sn_arena *scratch = call->host->scratch;
    sn_map stopwords = { 0 };
    for (int64_t i = 0; i < op->stopwords.count; i++) {
        const char *word = with_case(op->stopwords.values[i], folding, scratch);
        if (!word || !sn_map_put_name(&stopwords, scratch, word, (void *)word))
            return false;
    }
    const char *const *strings = call->in[0]->data;
    for (int64_t i = 0; i < sn_count(call->in[0]); i++) {
        const char *word = with_case(strings[i], folding, scratch);
        if (!word)
            return false;
        if (sn_map_get_name(&stopwords, word))
            continue;
        const char *changed = with_case(strings[i], op->case_change_action, call->host->strings);
        if (!changed)
            return false;
        ((const char **)call->out[0]->data)[(*kept)++] = changed;
    }
    return true;
}

static sn_status normalizer_run(sn_call *call)
{
    const sn_tensor *x = call->in[0];
    if (x->type != SN_STRING || !(x->rank == 1 || (x->rank == 2 && x->dims[0] == 1)))
        return sn_fail(call->error, SN_BAD_SHAPE, "it needs strings of shape [C] or [1,C], not %s",
                       sn_tensor_text(x).text);
    /* With nothing left, the output is one empty string. */
    const int64_t room[] = { 1, sn_max(sn_count(x), 1) };
    const sn_status status = sn_output_create(call, 0, SN_STRING, x->rank, room + 2 - x->rank);
    if (status != SN_OK)
        return status;

    if (!sn_letters_are_known())
        return sn_fail(call->error, SN_UNSUPPORTED, "the C library lacks the C.UTF-8 locale");
    int64_t kept = 0;
    const bool had_memory = filter(call, &kept);
    call->out[0]->dims[x->rank - 1] = sn_max(kept, 1);
    return had_memory ? SN_OK : sn_fail_no_memory(call->error);
}

const sn_op sn_op_string_normalizer = {
    .name = "StringNormalizer",
    .since = 10,
    .inputs = { 1, 1 },
    .outputs = { 1, 1 },
    .attrs = normalizer_attrs,
    .params_size = sizeof(normalizer),
    .run = normalizer_run,
};
