/* The fuzz targets. Each feeds any bytes to one of our parsers, and reads all that comes back. */
#ifndef SN_FUZZ_TARGETS_H
#define SN_FUZZ_TARGETS_H

#include "sennet.h"

/* Returns whether the bytes were accepted. */
typedef bool fuzz_target(const void *bytes, size_t size);

/* The timeout of each run of a model. */
extern double fuzz_run_seconds;

/* Ends the program if there is no such target. */
fuzz_target *fuzz_find_target(const char *name);

/* Reads every byte, so that a sanitizer sees one that is out of bounds. */
void fuzz_read_text(const char *text);
void fuzz_read_tensor(const sn_tensor *tensor);

/* Loads a model, plans it for small inputs and runs it twice, within tight limits. */
sn_status fuzz_run_model(const void *bytes, size_t size, sn_backend backend,
                         const sn_allocator *allocator, double timeout_seconds, sn_error *error);
sn_status fuzz_load_model(const void *bytes, size_t size, const sn_allocator *allocator,
                          sn_model **out, sn_error *error);

#endif
