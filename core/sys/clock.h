#ifndef SN_SYS_CLOCK_H
#define SN_SYS_CLOCK_H

/* Seconds since some fixed moment. Never goes back. */
double sn_clock_seconds(void);
/* A signal may end it early. */
void sn_clock_sleep(double seconds);

#endif
