#include "cli/pipeline/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
#define STOP_SIGNAL_COUNT (sizeof stop_signals / sizeof stop_signals[0])

static atomic_int caught;

static void note_signal(int number)
{
    caught = number;
}

static void only_interrupt(int number)
{
    (void)number;
}

void signals_report_write_errors(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void signals_catch(void)
{
    const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESETHAND };
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++) {
        /* Under nohup, for one, the signal is meant to be ignored. */
        struct sigaction before;
        if (sigaction(stop_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

bool signals_ask_to_stop(void)
{
    return caught != 0;
}

void signals_pass_on(void)
{
    if (caught)
        raise(caught);
}

void signals_leave_to_main_thread(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        sigaddset(&blocked, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

/* A read that a signal restarts looks its descriptor up again, and then finds /dev/null. */
void signals_end_wait_for_stdin(pthread_t reader)
{
    const int nothing = open("/dev/null", O_RDONLY);
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
    const struct sigaction action = { .sa_handler = only_interrupt, .sa_flags = SA_RESTART };
    sigaction(SIGURG, &action, NULL);
    pthread_kill(reader, SIGURG);
}
