/* Parses JSON as a stream of events. Arguments: file, rounds. */
#include "driver.h"
#include <yajl/yajl_parse.h>

static int on_string(void *sum, const unsigned char *text, size_t size)
{
    *(uint64_t *)sum = mix(*(uint64_t *)sum, size ? size + text[size - 1] : 0);
    return 1;
}

static int on_integer(void *sum, long long value)
{
    *(uint64_t *)sum += (uint64_t)value;
    return 1;
}

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    yajl_callbacks callbacks = {
        .yajl_integer = on_integer, .yajl_string = on_string, .yajl_map_key = on_string};
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        yajl_handle parser = yajl_alloc(&callbacks, NULL, &sum);
        if (yajl_parse(parser, (unsigned char *)file.bytes, file.size) ||
            yajl_complete_parse(parser))
            fail("the file is not JSON");
        yajl_free(parser);
    }
    print_checksum(sum);
}
