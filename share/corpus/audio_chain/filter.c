/* A fixed-point finite impulse response filter. */
#include "audio.h"

int16_t saturate(int value)
{
    if (value > INT16_MAX)
        return INT16_MAX;
    if (value < INT16_MIN)
        return INT16_MIN;
    return (int16_t)value;
}

/* A parabolic window with a gain of at most one. */
void design_low_pass(int16_t *taps, int count)
{
    int area = 0;
    for (int i = 0; i < count; i++)
        area += (i + 1) * (count - i);
    for (int i = 0; i < count; i++)
        taps[i] = (int16_t)((i + 1) * (count - i) * TAP_SCALE / area);
}

void fir_filter(const int16_t *in, int16_t *out, int samples, const int16_t *taps, int tap_count)
{
    for (int i = 0; i < samples; i++) {
        int total = 0;
        for (int k = 0; k < tap_count; k++)
            total += in[i + k] * taps[k];
        out[i] = saturate(total / TAP_SCALE);
    }
}
