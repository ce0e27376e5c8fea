#include "core/sys/letters.h"

#include "core/base/utf8.h"
#include "core/sys/windows/win32.h"
#include "core/sys/windows_names.h"

bool sn_letters_are_known(void)
{
    return true;
}

static uint32_t change_case(uint32_t letter, DWORD change)
{
    enum { ROOM = 8 };
    char text[ROOM] = "";
    wchar_t wide[ROOM], changed[ROOM];
    sn_utf8_encode(letter, text);
    uint32_t result = letter;
    const bool is_changed = sn_text_widen(text, wide, ROOM) > 0 &&
                            LCMapStringEx(LOCALE_NAME_INVARIANT, change | LCMAP_LINGUISTIC_CASING,
                                          wide, -1, changed, ROOM, NULL, NULL, 0) > 0 &&
                            sn_text_narrow(changed, text, ROOM) > 0 &&
                            sn_utf8_decode(text, &result) > 0;
    return is_changed ? result : letter;
}

uint32_t sn_letter_lower(uint32_t letter)
{
    if (letter < 0x80)
        return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    return change_case(letter, LCMAP_LOWERCASE);
}

uint32_t sn_letter_upper(uint32_t letter)
{
    if (letter < 0x80)
        return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
    return change_case(letter, LCMAP_UPPERCASE);
}
