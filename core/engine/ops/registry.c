#include "core/engine/ops/registry.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/ops/attention/attention.h"
#include "core/engine/ops/container/container.h"
#include "core/engine/ops/control/control.h"
#include "core/engine/ops/elementwise/elementwise.h"
#include "core/engine/ops/index/index.h"
#include "core/engine/ops/legacy/legacy.h"
#include "core/engine/ops/loss/loss.h"
#include "core/engine/ops/matrix/matrix.h"
#include "core/engine/ops/microsoft/microsoft.h"
#include "core/engine/ops/ml/ml.h"
#include "core/engine/ops/move/move.h"
#include "core/engine/ops/norm/norm.h"
#include "core/engine/ops/quant/quant.h"
#include "core/engine/ops/random/random.h"
#include "core/engine/ops/recurrent/recurrent.h"
#include "core/engine/ops/reduce/reduce.h"
#include "core/engine/ops/sample/sample.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/ops/signal/signal.h"
#include "core/engine/ops/text/text.h"
#include "core/engine/ops/window/window.h"

#define ADDRESS(op) &(op)

static const sn_op *const operators[] = {
    SN_ELEMENTWISE_OPS(ADDRESS), SN_INDEX_OPS(ADDRESS),     SN_MOVE_OPS(ADDRESS),
    SN_RANDOM_OPS(ADDRESS),      SN_REDUCE_OPS(ADDRESS),    SN_SHAPE_OPS(ADDRESS),
    SN_QUANT_OPS(ADDRESS),       SN_SIGNAL_OPS(ADDRESS),    SN_WINDOW_OPS(ADDRESS),
    SN_MATRIX_OPS(ADDRESS),      SN_NORM_OPS(ADDRESS),      SN_SAMPLE_OPS(ADDRESS),
    SN_RECURRENT_OPS(ADDRESS),   SN_LOSS_OPS(ADDRESS),      SN_ATTENTION_OPS(ADDRESS),
    SN_MICROSOFT_OPS(ADDRESS),   SN_CONTAINER_OPS(ADDRESS), SN_CONTROL_OPS(ADDRESS),
    SN_ML_OPS(ADDRESS),          SN_TEXT_OPS(ADDRESS),      SN_LEGACY_OPS(ADDRESS),
#ifdef SN_HAVE_PCRE2
    SN_REGEX_OPS(ADDRESS),
#endif
};

const sn_op *sn_op_find(const char *domain, const char *name)
{
    for (int i = 0; i < SN_COUNT_OF(operators); i++) {
        const sn_op *op = operators[i];
        if (strcmp(op->name, name) == 0 && strcmp(op->domain ? op->domain : "", domain) == 0)
            return op;
    }
    return NULL;
}

const sn_op *sn_op_at(int index)
{
    return index >= 0 && index < SN_COUNT_OF(operators) ? operators[index] : NULL;
}
