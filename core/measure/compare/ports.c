#include "core/measure/compare/ports.h"

#include <string.h>

static int find_port(const sn_port *ports, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(ports[i].name, name) == 0)
            return i;
    return -1;
}

int sn_port_counterpart(const sn_port *ports, int count, int index, const sn_port *others,
                        int other_count)
{
    const int named = find_port(others, other_count, ports[index].name);
    if (named >= 0 || ports[index].has_default)
        return named;
    int place = 0;
    for (int i = 0; i < index; i++)
        place += !ports[i].has_default;
    for (int i = 0; i < other_count; i++)
        if (!others[i].has_default && place-- == 0)
            return find_port(ports, count, others[i].name) < 0 ? i : -1;
    return -1;
}

static bool same_port(const sn_port *a, const sn_port *b)
{
    if (a->rank != b->rank || sn_type_is_float(a->type) != sn_type_is_float(b->type))
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis] && b->dims[axis] >= 0)
            return false;
    return true;
}

bool sn_ports_match(const sn_port *a, int a_count, const sn_port *b, int b_count)
{
    for (int i = 0; i < a_count; i++) {
        const int other = sn_port_counterpart(a, a_count, i, b, b_count);
        if (!a[i].has_default && (other < 0 || !same_port(&a[i], &b[other])))
            return false;
    }
    return true;
}

sn_status sn_tensor_clone_as(const sn_tensor *source, sn_type type, sn_tensor **out,
                             sn_error *error)
{
    const sn_type own = sn_tensor_type(source);
    const bool converts = (sn_type_is_float(own) && sn_type_is_float(type)) ||
                          (sn_type_is_integer(own) && sn_type_is_integer(type));
    if (own == type || !converts)
        return sn_tensor_clone(NULL, source, out, error);
    if (sn_tensor_create(NULL, type, sn_tensor_rank(source), sn_tensor_dims(source), out, error))
        return error->status;
    double block[256];
    for (int64_t first = 0, left = sn_tensor_count(source); left > 0; first += 256, left -= 256) {
        sn_tensor_read_doubles(source, first, left < 256 ? left : 256, block);
        sn_tensor_write_doubles(*out, first, left < 256 ? left : 256, block);
    }
    return SN_OK;
}
