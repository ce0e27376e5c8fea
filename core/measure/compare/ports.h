/* Feeding two models alike, and pairing their outputs. */
#ifndef SN_MEASURE_PORTS_H
#define SN_MEASURE_PORTS_H

#include "sennet.h"

/* The port of `others` that stands for `ports[index]`: the one of its name, else the one in its
 * place unless that has a namesake. -1 if there is none. */
int sn_port_counterpart(const sn_port *ports, int count, int index, const sn_port *others,
                        int other_count);
/* Whether each port of `a` has a counterpart in `b` that takes the same tensors. */
bool sn_ports_match(const sn_port *a, int a_count, const sn_port *b, int b_count);
/* A float16 export takes the float32 original's input, and int32 ids stand in for int64. Any other
 * tensor keeps its type. */
sn_status sn_tensor_clone_as(const sn_tensor *source, sn_type type, sn_tensor **out,
                             sn_error *error);

#endif
