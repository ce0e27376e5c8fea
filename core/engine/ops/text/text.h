/* Operators on strings. RegexFullMatch exists only in a build with PCRE2. */
#ifndef SN_OPS_TEXT_TEXT_H
#define SN_OPS_TEXT_TEXT_H

#include "core/engine/graph/graph.h"

#define SN_TEXT_OPS(EACH)                                                                          \
    EACH(sn_op_string_concat), EACH(sn_op_string_split), EACH(sn_op_string_normalizer),            \
        EACH(sn_op_tf_idf_vectorizer)
extern const sn_op SN_TEXT_OPS(SN_OP_NAME);

#define SN_REGEX_OPS(EACH) EACH(sn_op_regex_full_match), EACH(sn_op_ms_tokenizer)
extern const sn_op SN_REGEX_OPS(SN_OP_NAME);

#endif
