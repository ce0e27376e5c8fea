/* Right-to-left text, which a model sees from its end. */
#ifndef SN_VISION_READING_ORDER_H
#define SN_VISION_READING_ORDER_H

#include "core/base/arena.h"
#include "sennet.h"

/* Takes the symbols of a line as they stand from left to right, and puts them in the order in which
 * they are read. A mirrored bracket becomes its partner, which lives in `arena`. Only a line with
 * right-to-left letters needs FriBidi; without it that is SN_UNSUPPORTED. */
sn_status sn_put_in_reading_order(const char **symbols, int64_t count, sn_arena *arena,
                                  sn_error *error);

#endif
