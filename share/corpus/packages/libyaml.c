/* Parses YAML as a stream of events. Arguments: file, rounds. */
#include "driver.h"
#include "yaml.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        yaml_parser_t parser;
        yaml_parser_initialize(&parser);
        yaml_parser_set_input_string(&parser, (unsigned char *)file.bytes, file.size);
        for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
            yaml_event_t event;
            if (!yaml_parser_parse(&parser, &event))
                fail("the file is not YAML");
            sum = mix(sum, type = event.type);
            if (type == YAML_SCALAR_EVENT)
                sum = mix_bytes(sum, event.data.scalar.value, event.data.scalar.length);
            yaml_event_delete(&event);
        }
        yaml_parser_delete(&parser);
    }
    print_checksum(sum);
}
