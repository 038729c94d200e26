/* Adaptive differential coding: the step grows after large codes and shrinks after small ones. */
#include "audio.h"

static const int step_scale[8] = {56, 58, 60, 62, 76, 98, 124, 150};

static void update(DeltaState *state, int code)
{
    int change = (2 * (code & 7) + 1) * state->step / 2;
    state->predicted = saturate(state->predicted + (code & 8 ? -change : change));
    state->step = state->step * step_scale[code & 7] / 64;
    if (state->step < 8)
        state->step = 8;
    else if (state->step > 6000)
        state->step = 6000;
}

void delta_encode(DeltaState *state, const int16_t *in, uint8_t *codes, int samples)
{
    for (int i = 0; i < samples; i++) {
        int error = in[i] - state->predicted;
        int code = 0;
        if (error < 0) {
            code = 8;
            error = -error;
        }
        int magnitude = error / state->step;
        code |= magnitude > 7 ? 7 : magnitude;
        codes[i] = (uint8_t)code;
        update(state, code);
    }
}

void delta_decode(DeltaState *state, const uint8_t *codes, int16_t *out, int samples)
{
    for (int i = 0; i < samples; i++) {
        update(state, codes[i]);
        out[i] = (int16_t)state->predicted;
    }
}
