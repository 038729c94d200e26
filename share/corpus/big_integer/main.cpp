// Raises long products to a power, checks the results modulo a prime, and spells the products out.
// Arguments: factors, exponent, rounds, seed.
#include "../common.h"
#include "natural.h"

namespace {

constexpr uint32_t prime = 1000000007;

Natural product(const uint32_t *factors, size_t count)
{
    if (count == 1)
        return Natural(*factors);
    return product(factors, count / 2) * product(factors + count / 2, count - count / 2);
}

Natural power(const Natural &base, int exponent)
{
    if (exponent == 1)
        return base;
    Natural root = power(base, exponent / 2);
    return exponent % 2 ? root * root * base : root * root;
}

} // namespace

int main(int argc, char **argv)
{
    std::vector<uint32_t> factors(int_arg(argc, argv, 1, 1, 100000));
    int exponent = int_arg(argc, argv, 2, 1, 1000);
    int rounds = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint64_t sum = 0;
    while (rounds--) {
        uint64_t residue = 1, expected = 1;
        for (uint32_t &factor : factors) {
            factor = rng_next(&rng) | 1;
            residue = residue * factor % prime;
        }
        for (int i = 0; i < exponent; i++)
            expected = expected * residue % prime;
        Natural base = product(factors.data(), factors.size());
        if (power(base, exponent).divide(prime) != expected)
            fail("the power is wrong");
        std::string digits = base.decimal();
        sum = mix_bytes(mix(sum, expected), digits.data(), digits.size());
    }
    print_checksum(sum);
    return 0;
}
