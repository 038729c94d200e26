// Arithmetic on 32-bit limbs, with Karatsuba's method for long products.
#include "natural.h"

#include <algorithm>

void Natural::trim()
{
    while (!limbs_.empty() && limbs_.back() == 0)
        limbs_.pop_back();
}

Natural Natural::slice(size_t first, size_t last) const
{
    Natural part;
    part.limbs_.assign(limbs_.begin() + first, limbs_.begin() + last);
    part.trim();
    return part;
}

void Natural::add_shifted(const Natural &other, size_t shift)
{
    limbs_.resize(std::max(limbs_.size(), other.limbs_.size() + shift) + 1);
    uint64_t carry = 0;
    for (size_t i = 0; i < other.limbs_.size() || carry; i++, carry >>= 32) {
        carry += uint64_t(limbs_[i + shift]) + (i < other.limbs_.size() ? other.limbs_[i] : 0);
        limbs_[i + shift] = uint32_t(carry);
    }
    trim();
}

Natural &Natural::operator-=(const Natural &other)
{
    bool borrow = false;
    for (size_t i = 0; i < other.limbs_.size() || borrow; i++) {
        uint64_t taken = uint64_t(borrow) + (i < other.limbs_.size() ? other.limbs_[i] : 0);
        borrow = limbs_[i] < taken;
        limbs_[i] -= uint32_t(taken);
    }
    trim();
    return *this;
}

Natural operator*(const Natural &a, const Natural &b)
{
    const size_t m = a.limbs_.size(), n = b.limbs_.size(), half = std::min(m, n) / 2;
    if (half < 24) {
        Natural product;
        product.limbs_.resize(m + n);
        for (size_t i = 0; i < m; i++) {
            uint64_t carry = 0;
            for (size_t j = 0; j < n; j++, carry >>= 32) {
                carry += uint64_t(a.limbs_[i]) * b.limbs_[j] + product.limbs_[i + j];
                product.limbs_[i + j] = uint32_t(carry);
            }
            product.limbs_[i + n] = uint32_t(carry);
        }
        product.trim();
        return product;
    }
    Natural a_low = a.slice(0, half), a_high = a.slice(half, m);
    Natural b_low = b.slice(0, half), b_high = b.slice(half, n);
    Natural low = a_low * b_low, high = a_high * b_high;
    a_low.add_shifted(a_high, 0);
    b_low.add_shifted(b_high, 0);
    Natural middle = a_low * b_low;
    middle -= low;
    middle -= high;
    low.add_shifted(middle, half);
    low.add_shifted(high, 2 * half);
    return low;
}

uint32_t Natural::divide(uint32_t divisor)
{
    uint64_t rest = 0;
    for (auto limb = limbs_.rbegin(); limb != limbs_.rend(); ++limb) {
        rest = rest << 32 | *limb;
        *limb = uint32_t(rest / divisor);
        rest %= divisor;
    }
    trim();
    return uint32_t(rest);
}

std::string Natural::decimal() const
{
    std::string digits;
    for (Natural rest = *this; !rest.limbs_.empty();) {
        uint32_t group = rest.divide(1000000000);
        for (int i = 0; i < 9 && (group || !rest.limbs_.empty()); i++, group /= 10)
            digits += char('0' + group % 10);
    }
    return digits.empty() ? "0" : std::string(digits.rbegin(), digits.rend());
}
