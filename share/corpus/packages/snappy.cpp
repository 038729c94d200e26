// Compresses and expands again. Arguments: file, rounds.
#include "driver.h"
#include "snappy.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    std::string packed, again;
    for (int round = count_arg(argc, argv, 2); round--;) {
        snappy::Compress(file.bytes, file.size, &packed);
        if (!snappy::Uncompress(packed.data(), packed.size(), &again) || again != file.bytes)
            fail("the round trip failed");
    }
    print_checksum(mix_bytes(0, packed.data(), packed.size()));
}
