/* Ctrl-C, Ctrl-Break and a closed console window. Each runs the handler on a new thread. */
#include "core/sys/signals.h"

#include <stdatomic.h>

#include "core/sys/windows/win32.h"

/* A read or write may never return. The files are safe whenever the program dies. */
#define MILLISECONDS_TO_STOP 2000

static atomic_bool is_caught;

/* With the status that Windows gives to a program that does not handle Ctrl-C. */
static void die(void)
{
    sn_win32_restore_console();
    TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

/* It never returns, as that would end the program at once if its window was closed. */
static BOOL WINAPI note_event(DWORD event)
{
    if (event == CTRL_LOGOFF_EVENT) /* a service hears of every user who leaves */
        return FALSE;
    if (!atomic_exchange(&is_caught, true))
        Sleep(MILLISECONDS_TO_STOP);
    die();
    return TRUE;
}

/* A closed pipe is an error of the write already. */
void sn_signals_start(void)
{
}

void sn_signals_catch(void)
{
    SetConsoleCtrlHandler(note_event, TRUE);
}

bool sn_signals_ask_to_stop(void)
{
    return is_caught;
}

void sn_signals_pass_on(void)
{
    if (is_caught)
        die();
}

void sn_signals_leave_to_main_thread(void)
{
}

/* The thread may be just about to read, so this goes on until it has ended, or for a while. */
void sn_signals_end_wait_for_stdin(sn_thread_id reader)
{
    enum { MOST_ATTEMPTS = 20, MILLISECONDS_BETWEEN = 10 };
    const HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    if (GetFileType(input) == FILE_TYPE_DISK)
        return;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        CancelIoEx(input, NULL);
        if (WaitForSingleObject(reader, MILLISECONDS_BETWEEN) != WAIT_TIMEOUT)
            return;
    }
}
