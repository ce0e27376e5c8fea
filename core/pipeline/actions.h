/* Choosing discrete actions for the policies that only give their log-probabilities. */
#ifndef SN_PIPELINE_ACTIONS_H
#define SN_PIPELINE_ACTIONS_H

#include "sennet.h"

#define SN_MOST_BRANCHES 256

typedef struct {
    int count; /* 0 for none */
    int64_t sizes[SN_MOST_BRANCHES], total;
} sn_branches;

/* "3,2". Gives none for a text that is not a list of sizes. */
sn_branches sn_branches_parse(const char *text);
/* Draws an action in each branch, as int64[agents, branches]. With `no_noise` it is the likeliest.
 */
sn_status sn_choose_actions(const sn_branches *branches, const sn_tensor *log_probabilities,
                            uint64_t seed, bool no_noise, sn_tensor **out, sn_error *error);

/* For erand48. Neighbouring seeds give unrelated streams. */
void sn_seed_stream(uint64_t seed, unsigned short stream[3]);

#endif
