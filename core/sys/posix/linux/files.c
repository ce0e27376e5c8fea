#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/sys/posix/flavour.h"

/* FICLONE, whose header not every C library brings. */
#define SHARE_EXTENTS _IOW(0x94, 9, int)

const sn_naming_rules sn_system_naming = { .ignores_case = false };

void sn_posix_read_ahead(int file)
{
    posix_fadvise(file, 0, 0, POSIX_FADV_WILLNEED);
}

bool sn_posix_share_extents(int from, int to)
{
    return ioctl(to, SHARE_EXTENTS, from) == 0;
}

int sn_posix_sync_file(int file)
{
    return fdatasync(file);
}

int sn_posix_sync_file_system(int file)
{
    return syncfs(file);
}
