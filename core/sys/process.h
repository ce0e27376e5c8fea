/* What a program does first, and who it is. */
#ifndef SN_SYS_PROCESS_H
#define SN_SYS_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* Makes the arguments UTF-8, and the standard streams carry bytes unchanged. stderr is buffered,
 * so flush it after each message. False when out of memory. */
bool sn_process_start(int *argc, char ***argv);
/* False on Windows, whose shells leave that to the program. */
bool sn_shell_expands_wildcards(void);
uint64_t sn_process_id(void);

#endif
