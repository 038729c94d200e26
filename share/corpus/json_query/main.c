/* Parses a JSON document once per query and totals the values found under a key.
   Arguments: records, nesting depth, queries, seed. */
#include "../common.h"
#include "json.h"

#define MAX_TEXT (4 << 20)

static const char *const keys[] = {"id", "name", "price", "tags", "in_stock", "delivery_address"};
static const char *const atoms[] = {"true", "false", "null", "\"pending\"",
                                    "\"a \\\"fragile\\\" parcel, second floor\""};
static char text[MAX_TEXT];

static char *write_value(char *out, int depth, Rng *rng)
{
    if (out - text > MAX_TEXT - 1024)
        fail("the document is too large");
    int choice = rng_below(rng, depth > 0 ? 6 : 2);
    if (choice == 0)
        return out + sprintf(out, "%s", atoms[rng_below(rng, 5)]);
    if (choice == 1) {
        int cents = rng_below(rng, 200000) - 20000;
        return out + sprintf(out, "%d.%02d", cents / 100, abs(cents % 100));
    }
    *out++ = choice == 2 ? '[' : '{';
    for (int left = rng_below(rng, 5); left >= 0; left--) {
        if (choice != 2)
            out += sprintf(out, "\n  \"%s\": ", keys[rng_below(rng, 6)]);
        out = write_value(out, depth - 1, rng);
        *out++ = left ? ',' : choice == 2 ? ']' : '}';
    }
    return out;
}

static double total_under(const Json *node, const char *key, int length, int inside)
{
    if (node->key_length == length && memcmp(node->key, key, length) == 0)
        inside = 1;
    double total = inside ? node->number : 0.0;
    for (const Json *child = node->child; child; child = child->next)
        total += total_under(child, key, length, inside);
    return total;
}

int main(int argc, char **argv)
{
    int records = int_arg(argc, argv, 1, 1, 100000);
    int depth = int_arg(argc, argv, 2, 0, 12);
    int queries = int_arg(argc, argv, 3, 1, 100000);
    Rng rng = rng_arg(argc, argv, 4);

    char *end = text;
    for (int i = 0; i < records; i++) {
        *end++ = i ? ',' : '[';
        end = write_value(end, depth, &rng);
    }
    *end++ = ']';

    int capacity = (int)(end - text) / 2 + 1;
    Json *pool = allocate(capacity, sizeof *pool);
    uint64_t sum = 0;
    for (int q = 0; q < queries; q++) {
        JsonParser parser = {text, pool, 0, capacity};
        const Json *root = json_parse(&parser);
        if (!root)
            fail("malformed document");
        const char *key = keys[q % 6];
        sum = mix_double(mix(sum, parser.used), total_under(root, key, (int)strlen(key), 0));
    }
    print_checksum(sum);
    free(pool);
    return 0;
}
