#include "core/engine/graph/attribute.h"

#include <string.h>

static const struct {
    const char *description;
    sn_attribute_kind given_as;
    size_t size;
} kinds[] = {
    [SN_ATTRIBUTE_INT] = { "an integer", SN_ATTRIBUTE_INT, sizeof(int64_t) },
    [SN_ATTRIBUTE_FLOAT] = { "a float", SN_ATTRIBUTE_FLOAT, sizeof(float) },
    [SN_ATTRIBUTE_STRING] = { "a string", SN_ATTRIBUTE_STRING, sizeof(const char *) },
    [SN_ATTRIBUTE_INTS] = { "a list of integers", SN_ATTRIBUTE_INTS, sizeof(sn_ints) },
    [SN_ATTRIBUTE_FLOATS] = { "a list of floats", SN_ATTRIBUTE_FLOATS, sizeof(sn_floats) },
    [SN_ATTRIBUTE_STRINGS] = { "a list of strings", SN_ATTRIBUTE_STRINGS, sizeof(sn_strings) },
    [SN_ATTRIBUTE_TENSOR] = { "a tensor", SN_ATTRIBUTE_TENSOR, sizeof(void *) },
    [SN_ATTRIBUTE_GRAPH] = { "a graph", SN_ATTRIBUTE_GRAPH, sizeof(void *) },
    [SN_ATTRIBUTE_OTHER] = { "of an unknown kind", SN_ATTRIBUTE_OTHER, 0 },
    [SN_ATTRIBUTE_BOOL] = { "an integer", SN_ATTRIBUTE_INT, sizeof(bool) },
    [SN_ATTRIBUTE_CHOICE] = { "a string", SN_ATTRIBUTE_STRING, sizeof(int) },
};

const sn_attribute *sn_attribute_find(const sn_attribute *attributes, const char *name)
{
    for (const sn_attribute *attribute = attributes; attribute && attribute->name; attribute++)
        if (strcmp(attribute->name, name) == 0)
            return attribute;
    return NULL;
}

static sn_status store_choice(const sn_attr *row, const char *given, int *field, sn_error *error)
{
    for (int i = 0; row->choices[i]; i++)
        if (!given || strcmp(given, row->choices[i]) == 0) {
            *field = i;
            return SN_OK;
        }
    return sn_fail(error, SN_BAD_MODEL, "attribute %s has the unknown value \"%s\"", row->name,
                   given);
}

static sn_status parse_row(const sn_attr *row, const sn_attribute *given, void *field,
                           sn_error *error)
{
    if (!given && row->required)
        return sn_fail(error, SN_BAD_MODEL, "attribute %s is missing", row->name);
    if (given && given->kind != kinds[row->kind].given_as)
        return sn_fail(error, SN_BAD_MODEL, "attribute %s is %s, and must be %s", row->name,
                       kinds[given->kind].description, kinds[row->kind].description);

    if (row->kind == SN_ATTRIBUTE_CHOICE)
        return store_choice(row, given ? given->value.string : NULL, field, error);
    const sn_attribute_value *value = given ? &given->value : &row->fallback;
    if (row->kind == SN_ATTRIBUTE_BOOL)
        *(bool *)field = value->integer != 0;
    else
        memcpy(field, value, kinds[row->kind].size);
    return SN_OK;
}

sn_status sn_attributes_parse(const sn_attribute *attributes, const sn_attr *table, void *params,
                              sn_error *error)
{
    sn_status status = SN_OK;
    for (const sn_attr *row = table; row && row->name && status == SN_OK; row++) {
        const sn_attribute *given = sn_attribute_find(attributes, row->name);
        status = parse_row(row, given, (char *)params + row->offset, error);
    }
    return status;
}
