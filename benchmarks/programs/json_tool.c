/* A user of jansson: json_tool read|write FILE TIMES */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double total(json_t *value) {
    const char *key;
    size_t index;
    json_t *part;
    double sum = json_number_value(value) + json_string_length(value);
    if (json_is_object(value)) json_object_foreach(value, key, part) {
        sum += total(json_object_get(value, key));
    }
    json_array_foreach(value, index, part) sum += total(part);
    return sum;
}

static double printed(json_t *value, size_t flags) {
    json_t *copy = json_deep_copy(value);
    char *text = json_dumps(copy, flags);
    double length = json_equal(copy, value) * strlen(text);
    free(text);
    json_decref(copy);
    return length;
}

int main(int argc, char **argv) {
    json_t *document = NULL;
    if (argc != 4) return 2;
    json_object_seed(1);
    int writes = !strcmp(argv[1], "write");
    for (int turn = 0; turn < atoi(argv[3]); turn++) {
        if (!writes || !document) {
            json_decref(document);
            if (!(document = json_load_file(argv[2], 0, NULL))) return 1;
        }
        size_t flags = turn % 2 ? JSON_COMPACT : JSON_INDENT(2) | JSON_SORT_KEYS;
        printf("%.2f\n", writes ? printed(document, flags) : total(document));
    }
    return 0;
}
