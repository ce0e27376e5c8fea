#include "formats/image/pages.h"

#include <stdlib.h>
#include <string.h>

#include "core/sys/files.h"
#include "core/sys/mapping.h"
#include "formats/image/codec.h"

#define PAGE_MARK "#page="
#define MOST_DIGITS 5

static bool names_a_tiff(const char *path)
{
    return sn_path_ends_with(path, ".tif") || sn_path_ends_with(path, ".tiff");
}

sn_file_page sn_page_from_name(const char *name)
{
    const char *mark = strrchr(name, '#');
    if (mark && strncmp(mark, PAGE_MARK, strlen(PAGE_MARK)) == 0) {
        const char *digits = mark + strlen(PAGE_MARK);
        const size_t count = strspn(digits, "0123456789");
        const sn_path file = sn_path_format("%.*s", (int)(mark - name), name);
        if (count > 0 && count <= MOST_DIGITS && !digits[count] && digits[0] != '0' &&
            names_a_tiff(file.text))
            return (sn_file_page){ file, (int)strtol(digits, NULL, 10) };
    }
    return (sn_file_page){ sn_path_format("%s", name), 0 };
}

sn_path sn_page_name(const char *file, int number)
{
    return sn_path_format("%s" PAGE_MARK "%d", file, number);
}

int sn_count_pages(const char *name)
{
#ifdef SN_HAVE_TIFF
    sn_mapping file;
    sn_error ignored;
    if (!names_a_tiff(name) || !sn_file_is_regular(name) ||
        sn_mapping_open(name, &file, &ignored) != SN_OK)
        return 1;
    sn_decoding decoding = { .bytes = file.bytes,
                             .size = file.size,
                             .title = "TIFF",
                             .options.max_pixels = SN_DEFAULT_MAX_PIXELS,
                             .error = &ignored };
    const int count = file.size > 0 ? sn_count_tiff_pages(&decoding) : 1;
    sn_mapping_close(&file);
    return count;
#else
    (void)name;
    return 1;
#endif
}
