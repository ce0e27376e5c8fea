#include "core/sys/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
#define STOP_SIGNAL_COUNT (sizeof stop_signals / sizeof stop_signals[0])
/* A read or write may never return. The files are safe whenever the program dies. */
#define SECONDS_TO_STOP 2

static atomic_int caught;

/* The first process of a container does not die of a signal that it sends itself. */
static void die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}

static void give_up_waiting(int number)
{
    (void)number;
    die_of(caught);
}

static void note_signal(int number)
{
    if (atomic_exchange(&caught, number) != 0)
        die_of(number);
    alarm(SECONDS_TO_STOP);
}

static void handle_stop_signals(void (*handler)(int))
{
    const struct sigaction action = { .sa_handler = handler };
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++) {
        /* Under nohup, for one, the signal is meant to be ignored. */
        struct sigaction before;
        if (sigaction(stop_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

static void only_interrupt(int number)
{
    (void)number;
}

void sn_signals_start(void)
{
    handle_stop_signals(die_of);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void sn_signals_catch(void)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up_waiting }, NULL);
    handle_stop_signals(note_signal);
}

bool sn_signals_ask_to_stop(void)
{
    return caught != 0;
}

void sn_signals_pass_on(void)
{
    if (caught)
        die_of(caught);
}

void sn_signals_leave_to_main_thread(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        sigaddset(&blocked, stop_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

/* A read that a signal restarts looks its descriptor up again, and then finds /dev/null. */
void sn_signals_end_wait_for_stdin(sn_thread_id reader)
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
