/* Values for the inputs that the user does not give: a fill, or a policy's defaults. */
#include <math.h>
#include <string.h>

#include "core/engine/tensor/convert.h"
#include "core/pipeline/actions.h"
#include "formats/jobs/feed/parts.h"

#define USUAL_IMAGE_SIDE 224

static void fill_with(sn_tensor *tensor, sn_fill fill, uint64_t seed)
{
    const sn_type type = sn_tensor_type(tensor);
    if (fill == SN_FILL_ZEROS || !sn_type_is_number(type))
        return;
    /* Integers other than bytes are often indices or masks, for which 0 and 1 are safe. */
    const double span = sn_type_is_float(type) ? 1 : type == SN_UINT8 ? 256 : 2;
    unsigned short state[3] = { (unsigned short)(seed >> 32 ^ seed >> 48),
                                (unsigned short)(seed >> 16), (unsigned short)seed };
    enum { BLOCK = 512 };
    const int64_t count = sn_tensor_count(tensor);
    for (int64_t first = 0; first < count; first += BLOCK) {
        double values[BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            const double value = fill == SN_FILL_ONES ? 1 : erand48(state) * span;
            values[i] = sn_type_is_float(type) ? value : (int)value;
        }
        sn_tensor_write_doubles(tensor, first, count - first < BLOCK ? count - first : BLOCK,
                                values);
    }
}

static uint64_t seed_of_input(uint64_t seed, int index)
{
    return (seed * 0x9e3779b97f4a7c15U + (uint64_t)index + 1) * 0xbf58476d1ce4e5b9U;
}

void sn_feed_randomize(sn_feed *feed, uint64_t seed)
{
    for (int i = 0; i < feed->info->input_count; i++)
        if (feed->inputs[i].is_filled)
            fill_with(feed->inputs[i].tensor, SN_FILL_RANDOM, seed_of_input(seed, i));
}

static bool has_open_size(const sn_port *port)
{
    for (int axis = 1; axis < port->rank; axis++)
        if (port->dims[axis] < 0)
            return true;
    return false;
}

/* An input that takes images gets the size that an image would be given. */
static sn_status settle_as_image(const sn_feed *feed, sn_port *port, sn_error *error)
{
    const sn_setup *setup;
    if (feed->asked.set_up(feed->asked.context, &setup, error) != SN_OK)
        return error->status;
    sn_preprocess preprocess;
    sn_error ignored;
    if (sn_setup_preprocess(setup, port->name, &preprocess, &ignored) == SN_OK)
        sn_feed_settle_image_axes(port, &preprocess,
                                  preprocess.width ? preprocess.width : USUAL_IMAGE_SIDE,
                                  preprocess.height ? preprocess.height : USUAL_IMAGE_SIDE);
    return SN_OK;
}

static sn_status make_zeros(sn_feed *feed, int index, int64_t step, sn_error *error)
{
    sn_port port = sn_feed_settled_port(feed, index);
    if (port.is_sequence)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the input '%s' is a sequence; give it with -i and a .pb file", port.name);
    if (port.rank < 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the model gives the input '%s' no shape; add --shape", port.name);
    const bool was_open = has_open_size(&port);
    sn_status status = was_open && port.rank == 4 ? settle_as_image(feed, &port, error) : SN_OK;
    for (int axis = 0; axis < port.rank; axis++)
        port.dims[axis] = port.dims[axis] < 0 ? 1 : port.dims[axis];
    if (status == SN_OK)
        status = sn_feed_check_size(feed, &port, error);
    if (status == SN_OK)
        status = sn_feed_make_tensor(&port, &feed->inputs[index].tensor, error);
    if (status == SN_OK && was_open && step == 0)
        feed->asked.messages->guess("assuming %s for the input '%s'; --dim or --shape changes that",
                                    sn_dims_text(port.rank, port.dims).text, port.name);
    return status;
}

static sn_policy_input default_of(const sn_feed *feed, const char *input)
{
    for (int i = 0; i < feed->state_count; i++)
        if (strcmp(feed->states[i].input, input) == 0)
            return SN_POLICY_ZEROS;
    return sn_policy_default(feed->asked.model, input);
}

/* The Box-Muller transform. */
static double draw_normal(unsigned short stream[3])
{
    const double radius = sqrt(-2 * log(1 - erand48(stream)));
    return radius * cos(2 * M_PI * erand48(stream));
}

static int64_t agent_count(const sn_feed *feed)
{
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_tensor *tensor = feed->inputs[i].tensor;
        if (tensor && feed->inputs[i].source && sn_tensor_rank(tensor) > 1)
            return sn_tensor_dims(tensor)[0];
    }
    return 1;
}

static void write_default(const sn_feed *feed, sn_policy_input kind, int64_t step, sn_tensor *zeros)
{
    if (kind == SN_POLICY_ZEROS || (kind == SN_POLICY_NOISE && feed->asked.no_noise))
        return;
    const double constant = kind == SN_POLICY_AGENT_COUNT ? (double)agent_count(feed) : 1;
    unsigned short stream[3];
    sn_seed_stream(sn_seed_for_sample(feed->asked.seed, step), stream);
    for (int64_t i = 0, count = sn_tensor_count(zeros); i < count; i++) {
        const double value = kind == SN_POLICY_NOISE ? draw_normal(stream) : constant;
        sn_tensor_write_doubles(zeros, i, 1, &value);
    }
}

sn_status sn_feed_fill_the_rest(sn_feed *feed, const sn_feed_options *options, sn_error *error)
{
    const sn_setup *setup = NULL;
    if (options->with_predictor && feed->asked.set_up(feed->asked.context, &setup, error) != SN_OK)
        return error->status;
    const sn_fill fill = feed->asked.fill ? feed->asked.fill : options->fill;
    char missing[1024] = "";
    bool lacks_a_mask = false;
    for (int i = 0; i < feed->info->input_count; i++) {
        const sn_port *port = &feed->info->inputs[i];
        sn_fed_input *input = &feed->inputs[i];
        const sn_policy_input kind = default_of(feed, port->name);
        const bool is_observation = kind == SN_POLICY_OBSERVATION;
        if (input->tensor || port->has_default || port->is_optional ||
            (is_observation && setup && sn_recipe_feeds(sn_setup_recipe(setup), port)))
            continue;
        if (is_observation && fill == SN_FILL_NOTHING) {
            lacks_a_mask |= strcasestr(port->name, "mask") != NULL;
            sn_feed_describe_port(port, missing, sizeof missing);
            continue;
        }
        if (make_zeros(feed, i, options->step, error) != SN_OK)
            return error->status;
        input->is_filled = is_observation;
        if (is_observation)
            fill_with(input->tensor, fill, seed_of_input(feed->asked.seed, i));
        else
            write_default(feed, kind, options->step, input->tensor);
    }
    if (!*missing)
        return SN_OK;
    /* A mask of zeros hides everything from attention, and a random one hides half. */
    return sn_fail(error, SN_BAD_ARGUMENT, "nothing feeds %s; give %s-i NAME=FILE, or --fill %s",
                   missing, options->with_predictor ? "" : "an image, ",
                   lacks_a_mask ? "ones" : "zeros|ones|random");
}
