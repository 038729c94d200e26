/* A user of libyaml, which parses a file and prints it again: yaml_tool FILE */
#include <stdio.h>
#include <yaml.h>

int main(int argc, char **argv)
{
    yaml_parser_t parser;
    yaml_emitter_t emitter;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || !yaml_parser_initialize(&parser) || !yaml_emitter_initialize(&emitter))
        return 2;
    yaml_parser_set_input_file(&parser, file);
    yaml_emitter_set_output_file(&emitter, stdout);
    for (int is_last = 0; !is_last;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event))
            return 1;
        is_last = event.type == YAML_STREAM_END_EVENT;
        if (!yaml_emitter_emit(&emitter, &event))
            return 1;
    }
    return 0;
}
