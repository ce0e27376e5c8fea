/* A node's attributes: as a file gives them, and parsed into its operator's own struct. */
#ifndef SN_GRAPH_ATTRIBUTE_H
#define SN_GRAPH_ATTRIBUTE_H

#include "core/engine/tensor/tensor.h"

typedef struct sn_graph sn_graph;

/* In all three, `values` is NULL if the attribute is absent, and not NULL if it is just empty. */
typedef struct {
    const int64_t *values;
    int64_t count;
} sn_ints;

typedef struct {
    const float *values;
    int64_t count;
} sn_floats;

typedef struct {
    const char *const *values;
    int64_t count;
} sn_strings;

typedef enum {
    SN_ATTRIBUTE_INT,
    SN_ATTRIBUTE_FLOAT,
    SN_ATTRIBUTE_STRING,
    SN_ATTRIBUTE_INTS,
    SN_ATTRIBUTE_FLOATS,
    SN_ATTRIBUTE_STRINGS,
    SN_ATTRIBUTE_TENSOR, /* always aligned */
    SN_ATTRIBUTE_GRAPH,
    SN_ATTRIBUTE_OTHER,  /* only in a file: a kind that no table takes */
    SN_ATTRIBUTE_BOOL,   /* only in a table: an int, stored as a bool */
    SN_ATTRIBUTE_CHOICE, /* only in a table: a string, stored as an int index into `choices` */
} sn_attribute_kind;

typedef union {
    int64_t integer;
    float real;
    const char *string;
    sn_ints ints;
    sn_floats floats;
    sn_strings strings;
    const sn_tensor *tensor;
    const sn_graph *graph;
} sn_attribute_value;

/* Lists of these end with a NULL name. */
typedef struct {
    const char *name;
    sn_attribute_kind kind;
    sn_attribute_value value;
} sn_attribute;

/* A row of an operator's table: where an attribute goes in its struct. Ends with a NULL name. */
typedef struct {
    const char *name;
    sn_attribute_kind kind;
    size_t offset;
    sn_attribute_value fallback;
    const char *const *choices; /* ends with NULL; the first is the default */
    bool required;
} sn_attr;

/* clang-format off */
#define SN_ATTR_AT(type, field, what) \
    .name = #field, .kind = SN_ATTRIBUTE_##what, .offset = offsetof(type, field)
#define SN_ATTR_INT(type, field, value) { SN_ATTR_AT(type, field, INT), .fallback.integer = (value) }
#define SN_ATTR_BOOL(type, field, value) { SN_ATTR_AT(type, field, BOOL), .fallback.integer = (value) }
#define SN_ATTR_FLOAT(type, field, value) { SN_ATTR_AT(type, field, FLOAT), .fallback.real = (value) }
#define SN_ATTR_STRING(type, field, value) { SN_ATTR_AT(type, field, STRING), .fallback.string = (value) }
#define SN_ATTR_CHOICE(type, field, names) { SN_ATTR_AT(type, field, CHOICE), .choices = (names) }
/* For lists, tensors and graphs, which are zeroed when absent: SN_ATTR(conv, pads, INTS). */
#define SN_ATTR(type, field, what) { SN_ATTR_AT(type, field, what) }
#define SN_ATTR_REQUIRED(type, field, what) { SN_ATTR_AT(type, field, what), .required = true }

/* Attribute lists written in C: SN_ATTRIBUTES(SN_INT("axis", 1), SN_INTS("perm", perm, rank)). */
#define SN_ATTRIBUTES(...) ((const sn_attribute[]){ __VA_ARGS__, { 0 } })
#define SN_INT(name, v) { name, SN_ATTRIBUTE_INT, { .integer = (v) } }
#define SN_FLOAT(name, v) { name, SN_ATTRIBUTE_FLOAT, { .real = (v) } }
#define SN_TEXT(name, v) { name, SN_ATTRIBUTE_STRING, { .string = (v) } }
#define SN_INTS(name, v, n) { name, SN_ATTRIBUTE_INTS, { .ints = { (v), (n) } } }
#define SN_FLOATS(name, v, n) { name, SN_ATTRIBUTE_FLOATS, { .floats = { (v), (n) } } }
/* clang-format on */

/* `attributes` may be NULL. */
const sn_attribute *sn_attribute_find(const sn_attribute *attributes, const char *name);
/* Fills `params` as `table` says, borrowing lists and strings. It passes over the attributes that
 * the table lacks: an expansion may hand them on, and an importer has refused the unknown ones. */
sn_status sn_attributes_parse(const sn_attribute *attributes, const sn_attr *table, void *params,
                              sn_error *error);

#endif
