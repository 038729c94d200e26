/* Normalises and case-folds UTF-8. Arguments: file, rounds. */
#include "driver.h"
#include "utf8proc.h"

int main(int argc, char **argv)
{
    utf8proc_uint8_t *(*forms[])(const utf8proc_uint8_t *) = {
        utf8proc_NFC, utf8proc_NFD, utf8proc_NFKC_Casefold};
    File file = file_arg(argc, argv, 1);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        utf8proc_uint8_t *normal = forms[round % 3]((utf8proc_uint8_t *)file.bytes);
        if (!normal)
            fail("the file is not UTF-8");
        sum = mix_bytes(sum, normal, strlen((char *)normal));
        free(normal);
    }
    print_checksum(sum);
}
