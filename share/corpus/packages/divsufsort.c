/* Sorts a text's suffixes. Arguments: file, rounds. */
#include "divsufsort.h"
#include "driver.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    saidx_t *suffixes = allocate(file.size, sizeof *suffixes);
    for (int round = count_arg(argc, argv, 2); round--;)
        if (divsufsort((sauchar_t *)file.bytes, suffixes, (saidx_t)file.size))
            fail("cannot sort");
    print_checksum(mix_bytes(0, suffixes, file.size * sizeof *suffixes));
}
