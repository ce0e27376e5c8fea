/* Stopping tidily on Ctrl-C, SIGTERM and SIGHUP. If that takes seconds, or a second signal comes,
 * the program stops at once. */
#ifndef SN_SYS_SIGNALS_H
#define SN_SYS_SIGNALS_H

#include <stdbool.h>

#include "core/sys/threads.h"

/* Makes a closed pipe and a file size limit errors of the write, rather than fatal signals. */
void sn_signals_start(void);

/* From here on, a signal only asks to stop. */
void sn_signals_catch(void);
bool sn_signals_ask_to_stop(void);
/* If a signal was caught, dies of it, so that a shell or a scheduler sees what happened. */
void sn_signals_pass_on(void);

/* For worker threads, whose reads must not fail because of a signal. */
void sn_signals_leave_to_main_thread(void);
/* Ends stdin, even if `reader` is already waiting for it. */
void sn_signals_end_wait_for_stdin(sn_thread_id reader);

#endif
