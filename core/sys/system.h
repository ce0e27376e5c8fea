/* What each system's folder gives to the portable files of core/sys. Nothing else includes it. */
#ifndef SN_SYS_SYSTEM_H
#define SN_SYS_SYSTEM_H

#include "core/sys/files.h"
#include "core/sys/machine.h"
#include "core/sys/path.h"

enum { SN_STACK_BYTES = 8 << 20, SN_POOL_STACK_BYTES = 1 << 20 };

/* These return false with errno set. A folder that exists already is no failure. */
bool sn_system_make_folder(const char *path);
bool sn_system_remove(const char *path);
bool sn_system_resolve(const char *path, char out[SN_PATH_MAX]);

/* `is_plain_file` saves a look at the entry; it may be false for any. Return false to stop. */
typedef bool sn_entry_visitor(void *context, const char *name, bool is_plain_file, bool is_hidden);
/* False, with errno set, if the folder cannot be read. */
bool sn_system_read_folder(const char *path, sn_entry_visitor *visit, void *context);

typedef struct {
    bool ignores_case; /* on its usual file systems */
    bool is_windows;
} sn_naming_rules;

extern const sn_naming_rules sn_system_naming;

/* The SN_CPU_NEON_* features. x86 is asked directly. */
unsigned sn_system_arm_features(void);
/* Of data, for one core, or 0 if it is not known. x86 is asked directly. */
int64_t sn_system_cache_bytes(unsigned level);

#endif
