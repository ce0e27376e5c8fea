#include "formats/load/catalogue.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/ops/registry.h"
#include "formats/load/image_decoder.h"
#include "sennet_load.h"

/* Never a node: the importer makes a value of it. */
static const sn_op constant = { .name = "Constant", .since = 1 };

static const sn_op *const own_operators[] = {
    &constant,
#ifndef __EMSCRIPTEN__ /* the browser decodes images itself */
    &sn_op_image_decoder,
#endif
};

static const sn_opset newest_opsets[] = {
    { "", SN_NEWEST_OPSET },
    { "ai.onnx.ml", 5 },
    { "ai.onnx.preview", 1 },
    { "com.microsoft", 1 },
};

const sn_op *sn_catalogue_find(const char *domain, const char *name)
{
    for (int i = 0; !domain[0] && i < SN_COUNT_OF(own_operators); i++)
        if (strcmp(own_operators[i]->name, name) == 0)
            return own_operators[i];
    return sn_op_find(domain, name);
}

int sn_catalogue_newest_opset(const char *domain)
{
    for (int i = 0; i < SN_COUNT_OF(newest_opsets); i++)
        if (strcmp(newest_opsets[i].domain, domain) == 0)
            return (int)newest_opsets[i].version;
    return 0;
}

bool sn_operator_at(int index, sn_operator *out)
{
    if (index < 0)
        return false;
    const int own_count = SN_COUNT_OF(own_operators);
    const sn_op *op = index < own_count ? own_operators[index] : sn_op_at(index - own_count);
    if (!op)
        return false;
    const char *domain = op->domain ? op->domain : "";
    *out = (sn_operator){ domain, op->name, op->since, sn_catalogue_newest_opset(domain),
                          op->expand != NULL };
    return true;
}
