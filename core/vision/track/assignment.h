/* The assignment problem: pairing rows with columns for the greatest total gain. */
#ifndef SN_VISION_TRACK_ASSIGNMENT_H
#define SN_VISION_TRACK_ASSIGNMENT_H

#include <stdbool.h>

/* `gains` is [rows][columns]. Gives each row its column, or -1; a pair that gains nothing is never
 * made. False if memory runs out. */
bool sn_assign(const double *gains, int rows, int columns, int *column_of_row);

#endif
