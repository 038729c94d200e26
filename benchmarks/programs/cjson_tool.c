/* A user of cJSON, which parses, copies and prints a document: cjson_tool FILE TIMES */
#include <cjson/cJSON.h>

#include "common.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t size;
    const char *text = (const char *)read_file(argv[1], &size);
    for (int turn = 0; turn < atoi(argv[2]); turn++) {
        cJSON *document = cJSON_Parse(text), *copy = cJSON_Duplicate(document, 1);
        char *printed = turn % 2 ? cJSON_Print(copy) : cJSON_PrintUnformatted(copy);
        if (!printed)
            return 1;
        printf("%llx\n", (unsigned long long)checksum(0, printed, strlen(printed)));
        cJSON_free(printed);
        cJSON_Delete(copy);
        cJSON_Delete(document);
    }
    return 0;
}
