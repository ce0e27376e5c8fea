#include "core/engine/ops/text/text.h"

const sn_op *const sn_text_ops[] = {
#ifdef SN_HAVE_PCRE2
    &sn_op_regex_full_match,
    &sn_op_ms_tokenizer,
#endif
    &sn_op_string_concat,
    &sn_op_string_normalizer,
    &sn_op_string_split,
    &sn_op_tf_idf_vectorizer,
    NULL,
};
