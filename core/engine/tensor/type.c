#include "core/base/numbers.h"
#include "core/engine/tensor/tensor.h"

typedef enum { OTHER, INTEGER, FLOAT } type_class;

typedef struct {
    const char *name;
    size_t size;
    type_class class;
} type_facts;

static const type_facts element_types[] = {
    [SN_NONE] = { "none", 0, OTHER },
    [SN_FLOAT32] = { "float32", 4, FLOAT },
    [SN_UINT8] = { "uint8", 1, INTEGER },
    [SN_INT8] = { "int8", 1, INTEGER },
    [SN_UINT16] = { "uint16", 2, INTEGER },
    [SN_INT16] = { "int16", 2, INTEGER },
    [SN_INT32] = { "int32", 4, INTEGER },
    [SN_INT64] = { "int64", 8, INTEGER },
    [SN_STRING] = { "string", sizeof(const char *), OTHER },
    [SN_BOOL] = { "bool", 1, OTHER },
    [SN_FLOAT16] = { "float16", 2, FLOAT },
    [SN_FLOAT64] = { "float64", 8, FLOAT },
    [SN_UINT32] = { "uint32", 4, INTEGER },
    [SN_UINT64] = { "uint64", 8, INTEGER },
    [SN_COMPLEX64] = { "complex64", 8, OTHER },
    [SN_COMPLEX128] = { "complex128", 16, OTHER },
    [SN_BFLOAT16] = { "bfloat16", 2, FLOAT },
    [SN_FLOAT8_E4M3FN] = { "float8e4m3fn", 1, FLOAT },
    [SN_FLOAT8_E4M3FNUZ] = { "float8e4m3fnuz", 1, FLOAT },
    [SN_FLOAT8_E5M2] = { "float8e5m2", 1, FLOAT },
    [SN_FLOAT8_E5M2FNUZ] = { "float8e5m2fnuz", 1, FLOAT },
    [SN_UINT4] = { "uint4", 1, INTEGER },
    [SN_INT4] = { "int4", 1, INTEGER },
    [SN_FLOAT4_E2M1] = { "float4e2m1", 1, FLOAT },
    [SN_FLOAT8_E8M0] = { "float8e8m0", 1, FLOAT },
    [SN_UINT2] = { "uint2", 1, INTEGER },
    [SN_INT2] = { "int2", 1, INTEGER },
    [SN_FLOAT6_E2M3] = { "float6e2m3", 1, FLOAT },
    [SN_FLOAT6_E3M2] = { "float6e3m2", 1, FLOAT },
};

static const type_facts *facts_of(sn_type type)
{
    static const type_facts sequence = { "sequence", sizeof(sn_tensor), OTHER };
    static const type_facts unknown = { "unknown", 0, OTHER };
    if ((unsigned)type < (unsigned)SN_COUNT_OF(element_types))
        return &element_types[type];
    return type == SN_SEQUENCE ? &sequence : &unknown;
}

const char *sn_type_name(sn_type type)
{
    return facts_of(type)->name;
}

size_t sn_type_size(sn_type type)
{
    return facts_of(type)->size;
}

int sn_type_bits(sn_type type)
{
    if (type == SN_INT2 || type == SN_UINT2)
        return 2;
    if (type == SN_INT4 || type == SN_UINT4 || type == SN_FLOAT4_E2M1)
        return 4;
    if (type == SN_FLOAT6_E2M3 || type == SN_FLOAT6_E3M2)
        return 6;
    return 8 * (int)sn_type_size(type);
}

bool sn_type_is_float(sn_type type)
{
    return facts_of(type)->class == FLOAT;
}

bool sn_type_is_integer(sn_type type)
{
    return facts_of(type)->class == INTEGER;
}
