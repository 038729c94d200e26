/* Solves random 3-SAT problems near the threshold. Arguments: variables, problems, seed. */
#include "driver.h"
#include "picosat.h"

int main(int argc, char **argv)
{
    int variables = count_arg(argc, argv, 1), problems = count_arg(argc, argv, 2);
    Rng rng = rng_arg(argc, argv, 3);
    uint64_t sum = 0;
    while (problems--) {
        PicoSAT *solver = picosat_init();
        for (int clause = 0; clause < variables * 426 / 100; clause++) {
            for (int i = 0; i < 3; i++) {
                int variable = 1 + rng_below(&rng, variables);
                picosat_add(solver, rng_below(&rng, 2) ? variable : -variable);
            }
            picosat_add(solver, 0);
        }
        sum = mix(sum, picosat_sat(solver, -1));
        sum = mix(sum, picosat_decisions(solver));
        picosat_reset(solver);
    }
    print_checksum(sum);
}
