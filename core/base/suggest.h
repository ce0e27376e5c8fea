/* Finds what a mistyped name was meant to be. */
#ifndef SN_BASE_SUGGEST_H
#define SN_BASE_SUGGEST_H

/* Set `typed`, offer every real name, then read `best`: NULL if none was close. */
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} sn_suggestion;

void sn_suggestion_offer(sn_suggestion *nearest, const char *name);

#endif
