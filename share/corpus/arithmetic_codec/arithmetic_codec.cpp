// Compresses text with a binary arithmetic coder and adaptive context models, and expands it.
// Arguments: context bits, words in the vocabulary, text length, seed.
#include <array>
#include <string>
#include <vector>

#include "../common.h"

namespace {

// The chance of a one, in 16 bits.
template <int Inertia>
struct Estimate {
    uint16_t chance = 0x8000;
    void learn(bool bit) { chance += bit ? (0xffff - chance) >> Inertia : -(chance >> Inertia); }
};

// Narrows an interval; `Derived` settles each bit and handles the bytes shifted out.
template <typename Derived>
class Coder {
public:
    bool code(bool bit, uint32_t chance)
    {
        auto &self = static_cast<Derived &>(*this);
        uint32_t split = low_ + uint32_t(uint64_t(high_ - low_) * chance >> 16);
        bit = self.settle(bit, split);
        if (bit)
            high_ = split;
        else
            low_ = split + 1;
        while (low_ >> 24 == high_ >> 24)
            shift();
        return bit;
    }

protected:
    void shift()
    {
        static_cast<Derived &>(*this).exchange(uint8_t(low_ >> 24));
        low_ <<= 8;
        high_ = high_ << 8 | 0xff;
    }

private:
    uint32_t low_ = 0, high_ = 0xffffffff;
};

struct Encoder : Coder<Encoder> {
    std::vector<uint8_t> bytes;
    bool settle(bool bit, uint32_t) const { return bit; }
    void exchange(uint8_t byte) { bytes.push_back(byte); }
    void finish()
    {
        for (int i = 0; i < 4; i++)
            shift();
    }
};

struct Decoder : Coder<Decoder> {
    explicit Decoder(const uint8_t *bytes) : next(bytes)
    {
        for (int i = 0; i < 4; i++)
            exchange(0);
    }
    bool settle(bool, uint32_t split) const { return window <= split; }
    void exchange(uint8_t) { window = window << 8 | *next++; }
    const uint8_t *next;
    uint32_t window = 0;
};

// Passes the text through the coder in place: an encoder leaves it, a decoder fills it in.
template <typename AnyCoder>
void transcribe(AnyCoder &coder, std::string &text, int context_bits)
{
    std::array<Estimate<6>, 256> plain;
    std::vector<std::array<Estimate<4>, 256>> in_context(size_t(1) << context_bits);
    uint32_t history = 0;
    for (char &letter : text) {
        auto &row = in_context[(history << 8) * 0x2f0b4c47u >> (32 - context_bits)];
        unsigned node = 1;
        for (int place = 7; place >= 0; place--) {
            uint32_t chance = (plain[node].chance + 7u * row[node].chance) / 8;
            bool bit = coder.code(letter >> place & 1, chance);
            plain[node].learn(bit);
            row[node].learn(bit);
            node = 2 * node + bit;
        }
        letter = char(node & 0xff);
        history = history << 8 | (node & 0xff);
    }
}

} // namespace

int main(int argc, char **argv)
{
    int context_bits = int_arg(argc, argv, 1, 1, 16);
    int vocabulary = int_arg(argc, argv, 2, 1, 100000);
    size_t length = int_arg(argc, argv, 3, 1, 100000000);
    Rng rng = rng_arg(argc, argv, 4);

    std::vector<std::string> words(vocabulary, " ");
    for (std::string &word : words)
        for (int letters = 2 + rng_below(&rng, 8); letters > 0; letters--)
            word += char('a' + rng_below(&rng, 26));
    std::string text;
    while (text.size() < length)
        text += words[rng_below(&rng, 1 + rng_below(&rng, vocabulary))];

    Encoder encoder;
    transcribe(encoder, text, context_bits);
    encoder.finish();
    Decoder decoder(encoder.bytes.data());
    std::string copy(text.size(), ' ');
    transcribe(decoder, copy, context_bits);
    if (copy != text)
        fail("the text came back changed");
    print_checksum(mix_bytes(0, encoder.bytes.data(), encoder.bytes.size()));
    return 0;
}
