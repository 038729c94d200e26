/* Runs the forward and Viterbi recurrences of a hidden Markov model over a symbol stream.
   Arguments: states, symbols in the alphabet, stream length, seed. */
#include "../common.h"

enum { MAX_STATES = 256 };

typedef struct {
    int states, alphabet;
    double *transition; /* from x to */
    double *emission;   /* state x symbol */
} Model;

static double *random_distributions(int rows, int columns, Rng *rng)
{
    double *table = allocate(rows * columns, sizeof(double));
    for (double *row = table; row < table + rows * columns; row += columns) {
        double total = 0.0;
        for (int j = 0; j < columns; j++) {
            double draw = rng_unit(rng);
            total += row[j] = 0.01 + draw * draw * draw;
        }
        for (int j = 0; j < columns; j++)
            row[j] /= total;
    }
    return table;
}

/* Returns the sum of the probabilities that the model gave each symbol in advance. */
static double forward(const Model *model, const uint8_t *stream, int length)
{
    int n = model->states;
    double belief[MAX_STATES], next[MAX_STATES], foresight = 0.0;
    for (int i = 0; i < n; i++)
        belief[i] = 1.0 / n;
    for (int t = 0; t < length; t++) {
        double total = 0.0;
        for (int to = 0; to < n; to++) {
            double arriving = 0.0;
            for (int from = 0; from < n; from++)
                arriving += belief[from] * model->transition[from * n + to];
            next[to] = arriving * model->emission[to * model->alphabet + stream[t]];
            total += next[to];
        }
        for (int i = 0; i < n; i++)
            belief[i] = next[i] / total;
        foresight += total;
    }
    return foresight;
}

static void likeliest_path(const Model *model, const uint8_t *stream, int length, uint8_t *path)
{
    int n = model->states, leader = 0;
    uint8_t *came_from = allocate(length, n);
    double score[MAX_STATES], next[MAX_STATES];
    for (int i = 0; i < n; i++)
        score[i] = 1.0;
    for (int t = 0; t < length; t++) {
        leader = 0;
        for (int to = 0; to < n; to++) {
            double best = 0.0;
            for (int from = 0; from < n; from++) {
                double candidate = score[from] * model->transition[from * n + to];
                if (candidate > best) {
                    best = candidate;
                    came_from[t * n + to] = from;
                }
            }
            next[to] = best * model->emission[to * model->alphabet + stream[t]];
            if (next[to] > next[leader])
                leader = to;
        }
        for (int i = 0; i < n; i++)
            score[i] = next[i] / next[leader];
    }
    for (int t = length - 1; t >= 0; t--) {
        path[t] = leader;
        leader = came_from[t * n + leader];
    }
    free(came_from);
}

int main(int argc, char **argv)
{
    Model model;
    model.states = int_arg(argc, argv, 1, 1, MAX_STATES);
    model.alphabet = int_arg(argc, argv, 2, 1, 256);
    int length = int_arg(argc, argv, 3, 1, 4000000);
    Rng rng = rng_arg(argc, argv, 4);

    model.transition = random_distributions(model.states, model.states, &rng);
    model.emission = random_distributions(model.states, model.alphabet, &rng);
    uint8_t *stream = allocate(length, 1), *path = allocate(length, 1);
    for (int t = 0; t < length; t++)
        stream[t] = rng_below(&rng, model.alphabet);

    likeliest_path(&model, stream, length, path);
    print_checksum(mix_double(mix_bytes(0, path, length), forward(&model, stream, length)));

    free(model.transition);
    free(model.emission);
    free(stream);
    free(path);
    return 0;
}
