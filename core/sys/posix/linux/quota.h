/* The limits that Linux's control groups put on this process, as containers and Slurm set them. */
#ifndef SN_SYS_POSIX_LINUX_QUOTA_H
#define SN_SYS_POSIX_LINUX_QUOTA_H

#include <stdint.h>

/* Both give INT64_MAX for no limit. `root` is the folder that holds proc/ and sys/: "" but in
 * tests. */
int64_t sn_quota_of_cpus(const char *root);
int64_t sn_quota_of_memory(const char *root); /* bytes */

#endif
