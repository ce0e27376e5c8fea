/* Regular expressions. PCRE2 reads RE2's syntax, and its DFA matcher never backtracks, like RE2. */
#ifndef SN_OPS_TEXT_REGEX_H
#define SN_OPS_TEXT_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/engine/graph/op.h"

/* It lives in the call's scratch memory. */
typedef struct {
    const char *pattern;
    const pcre2_code *code;
    pcre2_match_data *match;
    int *workspace;
} sn_regex;

/* Offsets in bytes. */
typedef struct {
    bool is_found;
    size_t start, end;
} sn_regex_match;

sn_status sn_regex_compile(sn_call *call, const char *pattern, sn_regex *regex);
/* Finds the longest of the first matches from `offset` on. `options` are PCRE2's. Text that is not
 * UTF-8 has none; only the search from offset 0 checks that. */
sn_status sn_regex_find(sn_call *call, const sn_regex *regex, const char *text, size_t length,
                        size_t offset, uint32_t options, sn_regex_match *match);

#endif
