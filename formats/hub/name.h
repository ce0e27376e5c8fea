/* Names of the form hf:OWNER/NAME[/FILE][@REVISION], and the names of a repository's files. */
#ifndef SN_HUB_NAME_H
#define SN_HUB_NAME_H

#include "core/base/arena.h"

#define SN_HUB_PREFIX "hf:"
#define SN_COMMIT_LENGTH 40

typedef struct {
    const char *repository; /* OWNER/NAME */
    const char *file;       /* a file or a folder; "" if there is none */
    const char *revision;   /* "main" if there is none */
} sn_hub_name;

/* Whether it starts with the prefix. */
bool sn_hub_is_name(const char *text);
/* Each part comes out safe to use in a path. The error leaves the name to the caller. */
sn_status sn_hub_name_parse(const char *text, sn_arena *arena, sn_hub_name *out, sn_error *error);
/* The name for the address of a repository's page or file; NULL if `text` is no such address. */
const char *sn_hub_name_for_address(const char *text, sn_arena *arena);

/* Whether every system takes it for a path that leads down from a folder, to a plain file. */
bool sn_hub_is_safe_path(const char *path);
/* The path in a repository of what the file `from` calls `relative`. NULL unless that is safe. */
const char *sn_hub_join(sn_arena *arena, const char *from, const char *relative);

/* Whether it is `length` digits of lower-case hexadecimal. */
bool sn_hub_is_hex(const char *text, size_t length);
/* For a part of a URL. NULL when out of memory. */
const char *sn_hub_escape(sn_arena *arena, const char *text, bool keeps_slashes);

#endif
