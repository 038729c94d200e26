// Natural numbers of any size.
#ifndef NATURAL_H
#define NATURAL_H

#include <cstdint>
#include <string>
#include <vector>

class Natural {
public:
    explicit Natural(uint32_t value = 0) : limbs_(value != 0, value) {}

    // `other` must be no larger than this number.
    Natural &operator-=(const Natural &other);
    // Divides in place, and returns the remainder.
    uint32_t divide(uint32_t divisor);
    std::string decimal() const;

    friend Natural operator*(const Natural &a, const Natural &b);

private:
    void add_shifted(const Natural &other, size_t shift);
    Natural slice(size_t first, size_t last) const;
    void trim();

    std::vector<uint32_t> limbs_; // least significant first, with no leading zeros
};

#endif
