/* Parses XML as a stream of events. Arguments: file, rounds. */
#include "driver.h"
#include "expat.h"

static void on_start(void *sum, const char *name, const char **attributes)
{
    *(uint64_t *)sum = mix(*(uint64_t *)sum, name[0] + (attributes[0] ? attributes[1][0] : 0));
}

static void on_text(void *sum, const char *text, int size)
{
    *(uint64_t *)sum += size ? size + text[0] : 0;
}

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        XML_Parser parser = XML_ParserCreate(NULL);
        XML_SetHashSalt(parser, 1);
        XML_SetUserData(parser, &sum);
        XML_SetStartElementHandler(parser, on_start);
        XML_SetCharacterDataHandler(parser, on_text);
        if (XML_Parse(parser, file.bytes, (int)file.size, 1) != XML_STATUS_OK)
            fail("the file is not XML");
        XML_ParserFree(parser);
    }
    print_checksum(sum);
}
