/* Operators on strings. RegexFullMatch exists only in a build with PCRE2. */
#ifndef SN_OPS_TEXT_TEXT_H
#define SN_OPS_TEXT_TEXT_H

#include "core/engine/graph/graph.h"

extern const sn_op sn_op_string_concat, sn_op_string_split, sn_op_string_normalizer,
    sn_op_regex_full_match, sn_op_ms_tokenizer, sn_op_tf_idf_vectorizer;

extern const sn_op *const sn_text_ops[];

#endif
