/* Estimates a signal's power spectrum by averaging radix-2 FFTs of overlapping windows.
   Arguments: log2 of the window size, windows, hop between windows, seed. */
#include <math.h>

#include "../common.h"

#define PI 3.14159265358979323846

typedef struct {
    double re, im;
} Complex;

static Complex multiply(Complex a, Complex b)
{
    Complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

static void reverse_bit_order(Complex *data, int n)
{
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j |= bit;
        if (i < j) {
            Complex saved = data[i];
            data[i] = data[j];
            data[j] = saved;
        }
    }
}

static void transform(Complex *data, const Complex *roots, int n)
{
    reverse_bit_order(data, n);
    for (int half = 1; half < n; half *= 2) {
        int stride = n / (2 * half);
        for (int start = 0; start < n; start += 2 * half) {
            Complex *low = data + start, *high = low + half;
            for (int k = 0; k < half; k++) {
                Complex turned = multiply(high[k], roots[k * stride]);
                high[k].re = low[k].re - turned.re;
                high[k].im = low[k].im - turned.im;
                low[k].re += turned.re;
                low[k].im += turned.im;
            }
        }
    }
}

int main(int argc, char **argv)
{
    int n = 1 << int_arg(argc, argv, 1, 2, 20);
    int windows = int_arg(argc, argv, 2, 1, 100000);
    int hop = int_arg(argc, argv, 3, 1, 4096);
    Rng rng = rng_arg(argc, argv, 4);

    int length = n + (windows - 1) * hop;
    float *signal = allocate(length, sizeof *signal);
    Complex *roots = allocate(n, sizeof *roots);
    Complex *frame = allocate(n, sizeof *frame);
    double *power = allocate(n / 2, sizeof *power);
    for (int i = 0; i < length; i++)
        signal[i] = (float)(i % 37 / 37.0 - rng_unit(&rng));
    for (int i = 0; i < n; i++) {
        roots[i].re = cos(2 * PI * i / n);
        roots[i].im = -sin(2 * PI * i / n);
    }

    for (int w = 0; w < windows; w++) {
        for (int i = 0; i < n; i++) {
            frame[i].re = signal[w * hop + i] * (0.5 - 0.5 * roots[i].re);
            frame[i].im = 0.0;
        }
        transform(frame, roots, n);
        for (int i = 0; i < n / 2; i++)
            power[i] += frame[i].re * frame[i].re + frame[i].im * frame[i].im;
    }
    print_checksum(mix_bytes(0, power, n / 2 * sizeof *power));

    free(signal);
    free(roots);
    free(frame);
    free(power);
    return 0;
}
