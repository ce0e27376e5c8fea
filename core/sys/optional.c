#include "core/sys/optional.h"

#include "core/sys/library.h"
#include "core/sys/lock.h"

static sn_status bind_functions(const sn_optional_library *library, const char *feature,
                                sn_error *error)
{
    void *opened = sn_library_open(library->file);
    if (!opened)
        return sn_fail(error, SN_UNSUPPORTED, "%s needs %s, which cannot be loaded; %s", feature,
                       sn_library_file(library->file).text,
                       sn_library_advice(library->package).text);
    for (const sn_optional_function *function = library->functions; function->name; function++)
        if (!sn_library_function(opened, function->name, function->pointer))
            return sn_fail(error, SN_UNSUPPORTED,
                           "%s needs %s, which this machine's %s lacks; upgrade the package %s",
                           feature, function->name, sn_library_file(library->file).text,
                           library->package);
    if (library->start)
        library->start();
    return SN_OK;
}

sn_status sn_optional_open(sn_optional_library *library, const char *feature, sn_error *error)
{
    static sn_lock lock = SN_LOCK_START;
    sn_lock_acquire(&lock);
    const sn_status status = library->is_open ? SN_OK : bind_functions(library, feature, error);
    library->is_open = status == SN_OK;
    sn_lock_release(&lock);
    return status;
}
