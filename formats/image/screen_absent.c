#include "formats/image/screen.h"

sn_status sn_screen_check(sn_error *error)
{
    return sn_fail(error, SN_UNSUPPORTED,
                   "this build of sennet cannot show pictures; use one that was built with "
                   "libchafa-dev");
}

sn_status sn_screen_write(FILE *stream, const sn_pixels *pixels, sn_terminal_size room,
                          sn_error *error)
{
    (void)stream;
    (void)pixels;
    (void)room;
    return sn_screen_check(error);
}
