/* Parses JSON into a tree, copies it and compares the two. Arguments: file, rounds. */
#include "cJSON.h"
#include "driver.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        cJSON *tree = cJSON_Parse(file.bytes), *copy = cJSON_Duplicate(tree, 1);
        if (!cJSON_Compare(tree, copy, 1))
            fail("the copy differs");
        char *printed = cJSON_PrintUnformatted(copy);
        sum = mix_bytes(sum, printed, strlen(printed));
        cJSON_free(printed);
        cJSON_Delete(tree);
        cJSON_Delete(copy);
    }
    print_checksum(sum);
}
