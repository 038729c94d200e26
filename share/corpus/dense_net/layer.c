/* Forward and backward passes through one layer. */
#include "layer.h"

#define LEAK 0.1f

void layer_forward(Layer *layer, const float *input)
{
    for (int b = 0; b < BATCH; b++)
        for (int o = 0; o < layer->outputs; o++) {
            float total = layer->bias[o];
            for (int i = 0; i < layer->inputs; i++)
                total += layer->weight[o * layer->inputs + i] * input[b * layer->inputs + i];
            layer->output[b * layer->outputs + o] = total > 0 ? total : LEAK * total;
        }
}

void layer_backward(Layer *layer, float *input_error)
{
    for (int k = 0; k < BATCH * layer->outputs; k++)
        if (layer->output[k] <= 0)
            layer->error[k] *= LEAK;
    if (!input_error)
        return;
    for (int b = 0; b < BATCH; b++) {
        float *row = input_error + b * layer->inputs;
        for (int i = 0; i < layer->inputs; i++)
            row[i] = 0;
        for (int o = 0; o < layer->outputs; o++)
            for (int i = 0; i < layer->inputs; i++)
                row[i] += layer->error[b * layer->outputs + o] *
                          layer->weight[o * layer->inputs + i];
    }
}

void layer_learn(Layer *layer, const float *input, float rate)
{
    for (int o = 0; o < layer->outputs; o++)
        for (int b = 0; b < BATCH; b++) {
            float step = rate * layer->error[b * layer->outputs + o];
            layer->bias[o] -= step;
            for (int i = 0; i < layer->inputs; i++)
                layer->weight[o * layer->inputs + i] -= step * input[b * layer->inputs + i];
        }
}
