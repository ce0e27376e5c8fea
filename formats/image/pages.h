/* The pages of a TIFF. Each can be an input of its own, under the name "scan.tif#page=2". */
#ifndef SN_FORMATS_IMAGE_PAGES_H
#define SN_FORMATS_IMAGE_PAGES_H

#include "core/sys/path.h"

#define SN_MOST_PAGES 65535

typedef struct {
    sn_path file;
    int number; /* from 1; 0 for the name of a whole file */
} sn_file_page;

sn_file_page sn_page_from_name(const char *name);
sn_path sn_page_name(const char *file, int number);

/* 1 for anything but the name of a whole TIFF with several pages. Where a file is damaged after
 * some pages, one more is counted, so that reading it tells of the damage. */
int sn_count_pages(const char *name);

#endif
