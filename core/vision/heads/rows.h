/* Tables that have a final detection on each row. */
#ifndef SN_VISION_ROWS_H
#define SN_VISION_ROWS_H

#include "core/vision/heads/head.h"

/* Refuses a table whose first six columns cannot be corners, a score and a class in this order. The
 * boxes of a rotated task are not tested. */
sn_status sn_check_columns(sn_reading *reading, sn_table table, sn_columns columns);

#endif
