/* Filtering and adaptive delta coding of 16-bit audio. */
#ifndef AUDIO_H
#define AUDIO_H

#include <stdint.h>

#define TAP_SCALE 16384

typedef struct {
    int predicted;
    int step;
} DeltaState;

int16_t saturate(int value);
void design_low_pass(int16_t *taps, int count);
/* Reads samples + tap_count - 1 values from `in`. */
void fir_filter(const int16_t *in, int16_t *out, int samples, const int16_t *taps, int tap_count);

/* Each code has four bits: a sign and a three-bit magnitude. */
void delta_encode(DeltaState *state, const int16_t *in, uint8_t *codes, int samples);
void delta_decode(DeltaState *state, const uint8_t *codes, int16_t *out, int samples);

#endif
