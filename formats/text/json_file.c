#include "formats/text/json_file.h"

#include <errno.h>
#include <string.h>

#include "core/sys/files.h"

json_t *sn_json_load_file(const char *path, json_error_t *fault)
{
    FILE *file = sn_file_open(path, "rb");
    if (!file) {
        *fault = (json_error_t){ .line = -1, .column = -1 };
        snprintf(fault->text, sizeof fault->text, "cannot open: %s", strerror(errno));
        return NULL;
    }
    json_t *root = json_loadf(file, 0, fault);
    fclose(file);
    return root;
}
