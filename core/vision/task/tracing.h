/* What the graph says of an output, found by walking back from it. */
#ifndef SN_VISION_TRACING_H
#define SN_VISION_TRACING_H

#include "core/engine/graph/graph.h"
#include "core/vision/task/outputs.h"

/* Fills in the fields of `output` that follow from the graph. `producer` may be NULL. */
void sn_trace_output(const sn_node *producer, sn_output *output);

/* `ops` has spaces between its names. A NULL node is none of them. */
bool sn_node_is_one_of(const sn_node *node, const char *ops);

#endif
