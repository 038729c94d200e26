/* Renders Markdown as HTML. Arguments: file, rounds. */
#include "cmark.h"
#include "driver.h"

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        char *html = cmark_markdown_to_html(file.bytes, file.size, CMARK_OPT_SMART);
        sum = mix_bytes(sum, html, strlen(html));
        free(html);
    }
    print_checksum(sum);
}
