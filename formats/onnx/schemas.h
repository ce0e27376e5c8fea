/* Which attributes an operator has. */
#ifndef SN_ONNX_SCHEMAS_H
#define SN_ONNX_SCHEMAS_H

#include <stdbool.h>

typedef struct sn_schema_row sn_schema_row;

/* NULL for an operator that has never had any, which is a schema too. */
const sn_schema_row *sn_schema_find(const char *domain, const char *op);
bool sn_schema_has_attribute(const sn_schema_row *schema, int opset, const char *name);

#endif
