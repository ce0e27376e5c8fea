#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "core/sys/posix/flavour.h"

const sn_naming_rules sn_system_naming = { .ignores_case = true };

void sn_posix_read_ahead(int file)
{
    struct stat facts;
    if (fstat(file, &facts) == 0)
        fcntl(file, F_RDADVISE,
              &(struct radvisory){ .ra_count = (int)sn_min(facts.st_size, INT_MAX) });
}

/* APFS clones only into a file that does not exist yet. */
bool sn_posix_share_extents(int from, int to)
{
    (void)from;
    (void)to;
    return false;
}

/* fsync leaves the bytes in the drive's own cache. Network shares can do no more than that. */
int sn_posix_sync_file(int file)
{
    return fcntl(file, F_FULLFSYNC) == 0 ? 0 : fsync(file);
}

int sn_posix_sync_file_system(int file)
{
    return fsync_volume_np(file, SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT) == 0 ? 0 : -1;
}
