#ifndef SN_VISION_DRAW_PAGE_H
#define SN_VISION_DRAW_PAGE_H

#include "core/vision/draw/figures.h"

/* Outlines the lines of a page, and writes each one's text above it. `renderer` may be NULL. */
sn_status sn_sheet_draw_page(const sn_sheet *sheet, const sn_result *page,
                             const sn_text_renderer *renderer, sn_error *error);

#endif
