/* Segment Anything: an encoder sees the image once, and its decoder gives a mask for each prompt.
 */
#ifndef SN_VISION_PROMPTS_H
#define SN_VISION_PROMPTS_H

#include "core/vision/task/reading.h"

bool sn_model_takes_prompts(const sn_model *model);

/* Adds a detection to the encoder's reading for each of its recipe's prompts. */
sn_status sn_decode_prompts(sn_reading *reading, const sn_model *decoder, sn_worker *worker);
/* The same with the chain's decoder. */
sn_status sn_chain_answer_prompts(const struct sn_chain *chain, sn_reading *reading);

#endif
