#include <dirent.h>
#include <errno.h>

#include "core/sys/system.h"

bool sn_system_read_folder(const char *path, sn_entry_visitor *visit, void *context)
{
    DIR *stream = opendir(path);
    if (!stream)
        return false;
    const struct dirent *found;
    do {
        errno = 0;
        found = readdir(stream);
    } while (found &&
             visit(context, found->d_name, found->d_type == DT_REG, found->d_name[0] == '.'));
    const int cause = found ? 0 : errno;
    closedir(stream);
    errno = cause;
    return cause == 0;
}
