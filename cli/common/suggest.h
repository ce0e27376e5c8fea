/* Finds what a mistyped name was meant to be. */
#ifndef CLI_COMMON_SUGGEST_H
#define CLI_COMMON_SUGGEST_H

/* Set `typed`, offer every real name, then read `best`: NULL if none was close. */
typedef struct {
    const char *typed;
    const char *best;
    int distance;
} suggestion;

void suggestion_offer(suggestion *nearest, const char *name);

#endif
