/* Unicode's simple case mappings, whatever the user's language. */
#ifndef SN_SYS_LETTERS_H
#define SN_SYS_LETTERS_H

#include <stdbool.h>
#include <stdint.h>

/* False if the system has no tables. Only ASCII's letters change then. */
bool sn_letters_are_known(void);
uint32_t sn_letter_lower(uint32_t letter);
uint32_t sn_letter_upper(uint32_t letter);

#endif
