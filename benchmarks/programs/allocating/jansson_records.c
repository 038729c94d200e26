/* Loads records with jansson, adds up a field and prints them again: app FILE TIMES */
#include "common.h"
#include "jansson.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    json_object_seed(1);
    for (int turns = atoi(argv[2]); turns > 0; turns--) {
        json_t *records = json_load_file(argv[1], 0, NULL), *record;
        size_t index;
        long stock = 0;
        json_array_foreach(records, index, record)
            stock += json_integer_value(json_object_get(record, "stock"));
        char *printed = json_dumps(records, JSON_COMPACT);
        if (!printed)
            return 1;
        printf("%ld %llx\n", stock, (unsigned long long)checksum(0, printed, strlen(printed)));
        free(printed);
        json_decref(records);
    }
    return 0;
}
