/* A fully connected layer with a leaky rectifier, working on a batch at a time. */
#ifndef LAYER_H
#define LAYER_H

enum { BATCH = 16 };

typedef struct {
    int inputs, outputs;
    float *weight; /* outputs x inputs */
    float *bias;
    float *output, *error; /* BATCH x outputs */
} Layer;

void layer_forward(Layer *layer, const float *input);
/* Turns the error at the output into one at the input, unless `input_error` is null. */
void layer_backward(Layer *layer, float *input_error);
void layer_learn(Layer *layer, const float *input, float rate);

#endif
