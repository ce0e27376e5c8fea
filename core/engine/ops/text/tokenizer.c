/* com.microsoft's Tokenizer, with which scikit-learn's text pipelines begin. */
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/ops/expect.h"
#include "core/engine/ops/microsoft/microsoft.h"
#include "core/engine/ops/text/regex.h"
#include "core/engine/ops/text/text.h"

typedef struct {
    const char *tokenexp, *pad_value;
    sn_strings separators;
    int64_t mincharnum;
    bool mark;
} tokenizer;

static const sn_attr tokenizer_attrs[] = {
    SN_ATTR_STRING(tokenizer, tokenexp, ""),        SN_ATTR(tokenizer, separators, STRINGS),
    SN_ATTR_REQUIRED(tokenizer, pad_value, STRING), SN_ATTR_REQUIRED(tokenizer, mincharnum, INT),
    SN_ATTR_REQUIRED(tokenizer, mark, BOOL),        { 0 },
};

typedef struct {
    const char *text;
    size_t length;
    int64_t source; /* the element of the input that it is part of */
} token;

typedef struct {
    token *items;
    int count;
} token_list;

static bool is_long_enough(const tokenizer *op, token t)
{
    int64_t characters = 0;
    for (size_t i = 0; i < t.length; i++)
        characters += (t.text[i] & 0xc0) != 0x80;
    return characters >= op->mincharnum;
}

static sn_status add_part(sn_call *call, token_list *list, token whole, size_t start, size_t end)
{
    const token part = { whole.text + start, end - start, whole.source };
    if (!is_long_enough(call->params, part))
        return SN_OK;
    token *items = sn_arena_grow(call->host->scratch, list->items, list->count, sizeof part);
    if (!items)
        return sn_fail_no_memory(call->error);
    items[list->count++] = part;
    list->items = items;
    return SN_OK;
}

/* Lists the matches in `whole` or, for a separator, what lies between them. */
static sn_status cut(sn_call *call, const sn_regex *regex, bool separates, token whole,
                     token_list *list)
{
    for (size_t at = 0; at < whole.length;) {
        sn_regex_match match;
        sn_status status =
            sn_regex_find(call, regex, whole.text, whole.length, at, PCRE2_NOTEMPTY, &match);
        if (status != SN_OK)
            return status;
        if (!match.is_found)
            return separates ? add_part(call, list, whole, at, whole.length) : SN_OK;
        status = separates ? add_part(call, list, whole, at, match.start)
                           : add_part(call, list, whole, match.start, match.end);
        if (status != SN_OK)
            return status;
        at = match.end;
    }
    return SN_OK;
}

static sn_status cut_all(sn_call *call, const char *pattern, bool separates, token_list *tokens)
{
    const token_list wholes = *tokens;
    sn_regex regex;
    sn_status status = sn_regex_compile(call, pattern, &regex);
    *tokens = (token_list){ 0 };
    for (int i = 0; i < wholes.count && status == SN_OK; i++)
        status = cut(call, &regex, separates, wholes.items[i], tokens);
    return status;
}

static sn_status find_tokens(sn_call *call, token_list *tokens)
{
    const tokenizer *op = call->params;
    const char *const *strings = call->in[0]->data;
    sn_status status = SN_OK;
    for (int64_t i = 0; i < sn_count(call->in[0]) && status == SN_OK; i++)
        status = add_part(call, tokens, (token){ strings[i], 0, i }, 0, strlen(strings[i]));
    if (status != SN_OK)
        return status;
    if (strcmp(op->tokenexp, ".") == 0 ||
        (op->separators.count == 1 && !op->separators.values[0][0]))
        return cut_all(call, "(?s).", false, tokens);
    if (op->tokenexp[0])
        return cut_all(call, op->tokenexp, false, tokens);
    for (int64_t i = 0; i < op->separators.count && status == SN_OK; i++)
        status = cut_all(call, op->separators.values[i], true, tokens);
    return status;
}

static int64_t most_tokens(token_list tokens)
{
    int64_t most = 0, run = 0;
    for (int i = 0; i < tokens.count; i++) {
        run = i > 0 && tokens.items[i].source == tokens.items[i - 1].source ? run + 1 : 1;
        most = sn_max(most, run);
    }
    return most;
}

static sn_status write_rows(sn_call *call, token_list tokens, int64_t width)
{
    const tokenizer *op = call->params;
    int next = 0;
    sn_fill(call->out[0], &op->pad_value);
    for (int64_t row = 0; row < sn_count(call->in[0]); row++) {
        const char **cell = sn_element(call->out[0], row * width);
        if (op->mark)
            *cell++ = "\x02";
        for (; next < tokens.count && tokens.items[next].source == row; next++) {
            const char *text = sn_arena_text(call->host->strings, tokens.items[next].text,
                                             tokens.items[next].length);
            if (!text)
                return sn_fail_no_memory(call->error);
            *cell++ = text;
        }
        if (op->mark)
            *cell = "\x03";
    }
    return SN_OK;
}

static sn_status tokenizer_run(sn_call *call)
{
    const tokenizer *op = call->params;
    if (!op->tokenexp[0] == !op->separators.count)
        return sn_fail(call->error, SN_BAD_MODEL, "it needs either tokenexp or separators");
    sn_tensor out = *call->in[0];
    token_list tokens = { 0 };
    sn_status status = sn_check_type(call, "the input", &out, SN_STRINGS_ONLY);
    sn_expect_between(call, "the input's rank", out.rank, 1, 2, &status);
    sn_expect_between(call, "mincharnum", op->mincharnum, 1, INT32_MAX, &status);
    if (status == SN_OK)
        status = find_tokens(call, &tokens);
    if (status != SN_OK)
        return status;
    const int64_t width = most_tokens(tokens) + (op->mark ? 2 : 0);
    if (sn_count(&out) > 0)
        out.dims[out.rank++] = width;
    status = sn_output_create(call, 0, SN_STRING, out.rank, out.dims);
    return status == SN_OK && sn_count(&out) > 0 ? write_rows(call, tokens, width) : status;
}

const sn_op sn_op_ms_tokenizer =
    SN_MICROSOFT_OP("Tokenizer", .inputs = { 1, 1 }, .outputs = { 1, 1 }, .attrs = tokenizer_attrs,
                    .params_size = sizeof(tokenizer), .run = tokenizer_run);
