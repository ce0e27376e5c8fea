/* Files for the parsers that take a path, in a folder under TMPDIR that goes at exit. */
#ifndef SN_FUZZ_SCRATCH_H
#define SN_FUZZ_SCRATCH_H

#include "core/sys/path.h"

/* Writes a file, and the folders that lead to it. Returns its path. */
sn_path fuzz_scratch_write(const char *name, const void *bytes, size_t size);
/* Makes the folder empty, and the current one until fuzz_scratch_leave. */
void fuzz_scratch_enter(void);
void fuzz_scratch_leave(void);

#endif
