/* Reads a Barracuda .nn model into our own graph. */
#ifndef SN_BARRACUDA_MODEL_H
#define SN_BARRACUDA_MODEL_H

#include "formats/barracuda/file.h"

/* A memory becomes an input, an output, and a metadata entry that pairs them: its key is this and
 * the input's name, and its value the output's name. */
#define SN_MEMORY_KEY "memory:"

/* Fills in an empty model, which goes on pointing into `bytes`. `limits` has no zeros. */
sn_status sn_barracuda_import(sn_model *model, const unsigned char *bytes, size_t size,
                              const sn_limits *limits, sn_error *error);

#endif
