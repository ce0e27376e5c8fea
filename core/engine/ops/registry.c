#include "core/engine/ops/registry.h"

#include <string.h>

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

/* Each table ends with NULL, and so does this list. */
/* clang-format off */
static const sn_op *const *const families[] = {
    sn_elementwise_ops,
    sn_index_ops,
    sn_move_ops,
    sn_random_ops,
    sn_reduce_ops,
    sn_shape_ops,
    sn_quant_ops,
    sn_signal_ops,
    sn_window_ops,
    sn_matrix_ops,
    sn_norm_ops,
    sn_sample_ops,
    sn_recurrent_ops,
    sn_loss_ops,
    sn_attention_ops,
    sn_microsoft_ops,
    sn_container_ops,
    sn_control_ops,
    sn_ml_ops,
    sn_text_ops,
    sn_legacy_ops,
    NULL,
};
/* clang-format on */

const sn_op *sn_op_find(const char *domain, const char *name)
{
    for (const sn_op *const *const *family = families; *family; family++)
        for (const sn_op *const *op = *family; *op; op++)
            if (!strcmp((*op)->name, name) && !strcmp((*op)->domain ? (*op)->domain : "", domain))
                return *op;
    return NULL;
}

const sn_op *sn_op_at(int index)
{
    for (const sn_op *const *const *family = families; *family; family++)
        for (const sn_op *const *op = *family; *op; op++)
            if (index-- == 0)
                return *op;
    return NULL;
}
