/* Parses records with cJSON, adds up a field and prints them again: app FILE TIMES */
#include "cJSON.h"
#include "common.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t size;
    const char *text = (const char *)read_file(argv[1], &size);
    for (int turns = atoi(argv[2]); turns > 0; turns--) {
        cJSON *records = cJSON_Parse(text), *record;
        long stock = 0;
        cJSON_ArrayForEach(record, records)
            stock += cJSON_GetObjectItem(record, "stock")->valueint;
        char *printed = cJSON_PrintUnformatted(records);
        if (!printed)
            return 1;
        printf("%ld %llx\n", stock, (unsigned long long)checksum(0, printed, strlen(printed)));
        cJSON_free(printed);
        cJSON_Delete(records);
    }
    return 0;
}
