/* A *session* is an input that holds a command line and the files in its folder. It reaches the
 * parsers whose files only make sense together, and all that is done with what they have read.
 *
 *     $ sennet eval answers.jsonl truth.csv
 *     @@ fixed lake.png
 *     ...
 *     @@ fuzzed truth.csv
 *     file,label
 *     ...
 *
 * Only the content of a fuzzed file is ever changed. A file called "stdin" is that. */
#ifndef SN_FUZZ_SESSION_H
#define SN_FUZZ_SESSION_H

#include "sennet.h"

#define FUZZ_FILE_MARK "\n@@ "

typedef struct {
    char name[256];
    bool is_fuzzed;
    size_t start, end; /* of its content in the session */
} fuzz_file;

bool fuzz_is_session(const void *bytes, size_t size);
/* Moves on to the next file, or from a zeroed one to the first. False past the last. */
bool fuzz_next_file(const void *session, size_t size, fuzz_file *file);
/* Whether it may hold a path that leads out of the folder. Such a session is not run. */
bool fuzz_may_lead_outside(const void *content, size_t size);
/* Returns whether the command succeeded. */
bool fuzz_run_session(const void *session, size_t size);

#endif
