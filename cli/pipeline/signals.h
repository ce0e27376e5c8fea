/* Stopping tidily on Ctrl-C, SIGTERM and SIGHUP. If that takes seconds, or a second signal comes,
 * the program stops at once. */
#ifndef CLI_PIPELINE_SIGNALS_H
#define CLI_PIPELINE_SIGNALS_H

#include <pthread.h>
#include <stdbool.h>

/* Makes a closed pipe and a file size limit errors of the write, rather than fatal signals. */
void signals_start(void);

/* From here on, a signal only asks to stop. */
void signals_catch(void);
bool signals_ask_to_stop(void);
/* If a signal was caught, dies of it, so that a shell or a scheduler sees what happened. */
void signals_pass_on(void);

/* For worker threads, whose reads must not fail because of a signal. */
void signals_leave_to_main_thread(void);
/* Ends stdin, even if `reader` is already waiting for it. */
void signals_end_wait_for_stdin(pthread_t reader);

#endif
