/* The fuzz targets. Each feeds any bytes to some of our parsers, and reads all that comes back. */
#ifndef SN_FUZZ_TARGETS_H
#define SN_FUZZ_TARGETS_H

#include "sennet.h"

/* Returns whether the bytes were accepted. */
typedef bool fuzz_target(const void *bytes, size_t size);

fuzz_target fuzz_load_and_rewrite, fuzz_plan_and_run, fuzz_decode_image, fuzz_read_names;

/* Set under libFuzzer, where time spent on arithmetic finds little. */
extern bool fuzz_is_hurried;

/* Ends the program if there is no such target. Any target takes a session; see session.h. */
bool fuzz_try(const char *target, const void *bytes, size_t size);

/* Picks among options by the input's hash, so that inputs stay plain files. */
typedef struct {
    uint64_t state;
} fuzz_choices;

fuzz_choices fuzz_choices_for(const void *bytes, size_t size);
int fuzz_choose(fuzz_choices *choices, int count);

/* These read every byte, so that a sanitizer sees one that is out of bounds. */
void fuzz_read_bytes(const void *bytes, size_t size);
void fuzz_read_text(const char *text);
void fuzz_read_tensor(const sn_tensor *tensor);

/* Loads a model, plans it for small inputs and runs it twice, within tight limits. */
sn_status fuzz_run_model(const void *bytes, size_t size, sn_backend backend,
                         const sn_allocator *allocator, sn_error *error);

#endif
