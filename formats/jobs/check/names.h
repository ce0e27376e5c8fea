/* The numbered names inside a test case. */
#ifndef SN_FORMATS_JOBS_CHECK_NAMES_H
#define SN_FORMATS_JOBS_CHECK_NAMES_H

#include "core/sys/folder.h"

typedef struct {
    const sn_folder_entry *entry;
    int number;
} sn_numbered_entry;

typedef struct {
    sn_numbered_entry *entries;
    int count;
} sn_numbered_list;

/* The entries named PREFIX<number>SUFFIX, by their numbers. False when out of memory. */
bool sn_find_numbered(const sn_folder *folder, const char *prefix, const char *suffix,
                      sn_arena *arena, sn_numbered_list *out);

#endif
