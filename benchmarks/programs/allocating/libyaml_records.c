/* Loads a document with libyaml and prints it again: app FILE TIMES */
#include "common.h"
#include "yaml.h"

static int add_to_checksum(void *sum, unsigned char *text, size_t size)
{
    *(uint64_t *)sum = checksum(*(uint64_t *)sum, text, size);
    return 1;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    for (int turns = atoi(argv[2]); turns > 0; turns--) {
        yaml_parser_t parser;
        yaml_emitter_t emitter;
        yaml_document_t document;
        uint64_t sum = 0;
        if (!yaml_parser_initialize(&parser) || !yaml_emitter_initialize(&emitter))
            return 1;
        rewind(file);
        yaml_parser_set_input_file(&parser, file);
        yaml_emitter_set_output(&emitter, add_to_checksum, &sum);
        if (!yaml_parser_load(&parser, &document) || !yaml_emitter_dump(&emitter, &document)
            || !yaml_emitter_close(&emitter))
            return 1;
        printf("%llx\n", (unsigned long long)sum);
        yaml_emitter_delete(&emitter);
        yaml_parser_delete(&parser);
    }
    return 0;
}
