/* Computes the weighted covariance matrix of a table's columns and finds the most
   correlated pair. Arguments: rows, columns, seed. */
#include <math.h>

#include "../common.h"

static void centre_columns(int rows, int columns, float table[rows][columns], const float *weight)
{
    for (int c = 0; c < columns; c++) {
        float mean = 0.0f;
        for (int r = 0; r < rows; r++)
            mean += weight[r] * table[r][c];
        for (int r = 0; r < rows; r++)
            table[r][c] -= mean;
    }
}

static void covariance(int rows, int columns, float table[rows][columns], const float *weight,
                       float out[columns][columns])
{
    for (int p = 0; p < columns; p++) {
        for (int q = 0; q <= p; q++) {
            float total = 0.0f;
            for (int r = 0; r < rows; r++)
                total += weight[r] * table[r][p] * table[r][q];
            out[p][q] = out[q][p] = total;
        }
    }
}

static void print_strongest_pair(int columns, float cov[columns][columns])
{
    float best = 0.0f;
    int first = 0, second = 0;
    for (int p = 0; p < columns; p++) {
        for (int q = 0; q < p; q++) {
            float strength = fabsf(cov[p][q]) / sqrtf(cov[p][p] * cov[q][q]);
            if (strength > best) {
                best = strength;
                first = q;
                second = p;
            }
        }
    }
    printf("columns %d and %d correlate by %a\n", first, second, best);
}

int main(int argc, char **argv)
{
    int rows = int_arg(argc, argv, 1, 2, 100000);
    int columns = int_arg(argc, argv, 2, 2, 2000);
    Rng rng = rng_arg(argc, argv, 3);

    float (*table)[columns] = allocate(rows, sizeof *table);
    float (*cov)[columns] = allocate(columns, sizeof *cov);
    float *weight = allocate(rows, sizeof *weight);
    float total_weight = 0.0f;
    for (int r = 0; r < rows; r++) {
        float trend = (float)rng_unit(&rng);
        for (int c = 0; c < columns; c++)
            table[r][c] = trend * (c % 7) + (float)rng_unit(&rng);
        weight[r] = 1.0f + rng_below(&rng, 4);
        total_weight += weight[r];
    }
    for (int r = 0; r < rows; r++)
        weight[r] /= total_weight;

    centre_columns(rows, columns, table, weight);
    covariance(rows, columns, table, weight, cov);
    print_strongest_pair(columns, cov);
    print_checksum(mix_bytes(0, cov, columns * sizeof *cov));

    free(table);
    free(cov);
    free(weight);
    return 0;
}
