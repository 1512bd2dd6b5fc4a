/* Finds how large each state is beside the picture. Declarations seldom tell: a state at half the
 * size is often declared with the picture's own names for its sides. */
#include "base/error.h"
#include "base/numbers.h"
#include "signature/steps.h"

enum { MAX_COMBINED_STATES = 4 };

static const Scaling sizes[] = {{1, 1, 0}, {1, 2, 0}, {1, 4, 0}, {1, 8, 0},
                                {2, 1, 0}, {4, 1, 0}, {3, 1, 0}, {1, 16, 0}};
static const Scaling one_pixel = {0, 1, 0};

typedef struct StateSearch {
    Signature *signature;
    NetworkContext *context;
    ModelInput *open[MAX_PORTS]; /* the states whose sides are not declared */
    int open_count;
    int side;
    VinferError first_refusal;
    VinferError *error;
} StateSearch;

/* 1 if the model runs with the sizes that are set, and gives each state back as it took it. */
static int try_sizes(StateSearch *search)
{
    Ports ports;
    Measurement measurement;
    const int status = measure_at(search->signature, search->context, search->side, &ports,
                                  &measurement, search->error);
    if (status < 0 && (!measurement.refused || status == VINFER_ERROR_UNSUPPORTED))
        return status;
    if (status < 0 && !search->first_refusal.message[0])
        search->first_refusal = *search->error;
    for (int i = 0; status >= 0 && i < search->open_count; i++) {
        const ModelInput *input = search->open[i];
        const VinferTensor *taken = &ports.inputs[input - search->signature->inputs].tensor;
        if (input->size.num &&
            tensor_elements(taken) != tensor_elements(&ports.outputs[input->output].tensor))
            return 0;
    }
    return status >= 0;
}

static int try_one_size(StateSearch *search, Scaling size)
{
    for (int i = 0; i < search->open_count; i++)
        search->open[i]->size = size;
    return try_sizes(search);
}

/* Every way for the states from `first` on to halve in size one or more times, as in a U-Net. */
static int try_combinations(StateSearch *search, int first)
{
    if (first == search->open_count)
        return try_sizes(search);
    int fits = 0;
    for (int i = 0; !fits && sizes[i].num == 1; i++) {
        search->open[first]->size = sizes[i];
        fits = try_combinations(search, first + 1);
    }
    return fits;
}

static int search_at_side(StateSearch *search, bool expects_one_pixel)
{
    int fits = expects_one_pixel ? try_one_size(search, one_pixel) : 0;
    for (int i = 0; !fits && i < COUNT_OF(sizes); i++)
        fits = try_one_size(search, sizes[i]);
    if (!fits && !expects_one_pixel)
        fits = try_one_size(search, one_pixel);
    if (!fits && search->open_count > 1 && search->open_count <= MAX_COMBINED_STATES)
        fits = try_combinations(search, 0);
    return fits;
}

int state_sizes_find(Signature *signature, VinferError *error)
{
    const VinferTensor *outputs = network_info(signature->network)->outputs;
    const bool last = signature->layout == LAYOUT_NHWC;
    StateSearch search = {.signature = signature, .error = error};
    bool has_open_channels = false;
    for (int i = 0; i < signature->input_count; i++) {
        ModelInput *input = &signature->inputs[i];
        const VinferTensor *tensor = &input->declared, *output = &outputs[input->output];
        if (input->role != INPUT_STATE || tensor->rank < 4)
            continue;
        input->channels = 0;
        if (tensor->rank == 4 && tensor->shape[last ? 3 : 1] < 0) {
            has_open_channels = true;
            input->channels = output->rank == 4 ? max_int((int)output->shape[last ? 3 : 1], 0) : 0;
        }
        const int64_t *size = &tensor->shape[tensor->rank - (last ? 3 : 2)];
        if (size[0] < 0 || size[1] < 0)
            search.open[search.open_count++] = input;
    }
    if (!search.open_count)
        return VINFER_OK;

    static const int sides[] = {64, 192};
    TRY(network_open_trial(&search.context, signature->network, error));
    int fits = 0;
    for (int i = 0; !fits && i < COUNT_OF(sides); i++) {
        search.side = sides[i];
        fits = search_at_side(&search, has_open_channels);
    }
    network_close_context(&search.context);
    if (fits)
        return min_int(fits, VINFER_OK);
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "no size was found at which the input '%s' takes the output '%s' back; "
                       "name the right pairs with state='INPUT=OUTPUT', or give it a constant with "
                       "feed='%s=VALUE'%s%.1200s",
                       search.open[0]->declared.name, outputs[search.open[0]->output].name,
                       search.open[0]->declared.name, search.first_refusal.message[0] ? "; " : "",
                       search.first_refusal.message);
}
