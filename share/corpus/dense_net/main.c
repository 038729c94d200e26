/* Trains a small neural network to reproduce its input, by gradient descent.
   Arguments: outer width, hidden width, layers, batches, seed. */
#include "../common.h"
#include "layer.h"

enum { MAX_LAYERS = 8 };

static Layer new_layer(int inputs, int outputs, Rng *rng)
{
    Layer layer = {.inputs = inputs, .outputs = outputs};
    layer.weight = allocate(inputs * outputs, sizeof(float));
    layer.bias = allocate(outputs, sizeof(float));
    layer.output = allocate(BATCH * outputs, sizeof(float));
    layer.error = allocate(BATCH * outputs, sizeof(float));
    for (int k = 0; k < inputs * outputs; k++)
        layer.weight[k] = (8 * rng_unit(rng) - 3.5) / inputs;
    return layer;
}

static double train(Layer *layers, int depth, const float *input, float rate)
{
    for (int k = 0; k < depth; k++)
        layer_forward(&layers[k], k ? layers[k - 1].output : input);
    Layer *last = &layers[depth - 1];
    double loss = 0.0;
    for (int i = 0; i < BATCH * last->outputs; i++) {
        last->error[i] = last->output[i] - input[i];
        loss += last->error[i] * last->error[i];
    }
    for (int k = depth - 1; k >= 0; k--) {
        layer_backward(&layers[k], k ? layers[k - 1].error : NULL);
        layer_learn(&layers[k], k ? layers[k - 1].output : input, rate);
    }
    return loss;
}

int main(int argc, char **argv)
{
    int outer = int_arg(argc, argv, 1, 8, 1024);
    int hidden = int_arg(argc, argv, 2, 8, 1024);
    int depth = int_arg(argc, argv, 3, 1, MAX_LAYERS);
    int batches = int_arg(argc, argv, 4, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 5);

    Layer layers[MAX_LAYERS];
    for (int k = 0; k < depth; k++)
        layers[k] = new_layer(k == 0 ? outer : hidden, k == depth - 1 ? outer : hidden, &rng);
    float *input = allocate(BATCH * outer, sizeof(float));

    uint64_t sum = 0;
    for (int batch = 0; batch < batches; batch++) {
        for (int i = 0; i < BATCH * outer; i++)
            input[i] = rng_unit(&rng);
        double loss = train(layers, depth, input, 0.02f / (outer + hidden));
        if (!(loss < 1e9))
            fail("training diverged");
        sum = mix_double(sum, loss);
    }
    print_checksum(sum);

    for (int k = 0; k < depth; k++) {
        free(layers[k].weight);
        free(layers[k].bias);
        free(layers[k].output);
        free(layers[k].error);
    }
    free(input);
    return 0;
}
