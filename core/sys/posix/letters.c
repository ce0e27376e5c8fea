#include "core/sys/letters.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static locale_t unicode;

static void open_tables(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", (locale_t)0);
}

bool sn_letters_are_known(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_tables);
    return unicode != (locale_t)0;
}

uint32_t sn_letter_lower(uint32_t letter)
{
    const wint_t wide = (wint_t)letter;
    return (uint32_t)(sn_letters_are_known() ? towlower_l(wide, unicode) : towlower(wide));
}

uint32_t sn_letter_upper(uint32_t letter)
{
    const wint_t wide = (wint_t)letter;
    return (uint32_t)(sn_letters_are_known() ? towupper_l(wide, unicode) : towupper(wide));
}
