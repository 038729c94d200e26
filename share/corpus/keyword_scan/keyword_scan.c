/* Counts many keywords in one pass over a text, with a linked trie and failure links.
   Arguments: keywords, letters in the alphabet, pages to scan, seed. */
#include "../common.h"

enum { SHORTEST = 3, LONGEST = 10, PAGE = 4096, TEXT = 64 * PAGE };

typedef struct Node Node;
struct Node {
    Node *child, *sibling;
    Node *fallback; /* the longest proper suffix in the trie */
    Node *report;   /* the longest proper suffix that is a keyword */
    unsigned hits;
    char letter, is_keyword;
};

static Node *child_for(const Node *node, char letter)
{
    Node *child = node->child;
    while (child && child->letter != letter)
        child = child->sibling;
    return child;
}

static void add_keyword(Node *node, const char *word, int length, Node **unused)
{
    for (int i = 0; i < length; i++) {
        Node *child = child_for(node, word[i]);
        if (!child) {
            child = (*unused)++;
            child->letter = word[i];
            child->sibling = node->child;
            node->child = child;
        }
        node = child;
    }
    node->is_keyword = 1;
}

static Node *follow(Node *root, Node *node, char letter)
{
    for (; node; node = node->fallback) {
        Node *child = child_for(node, letter);
        if (child)
            return child;
    }
    return root;
}

static void link_suffixes(Node *root, size_t nodes)
{
    Node **queue = allocate(nodes, sizeof *queue), **tail = queue;
    *tail++ = root;
    for (Node **head = queue; head < tail; head++)
        for (Node *child = (*head)->child; child; child = child->sibling) {
            Node *suffix = follow(root, (*head)->fallback, child->letter);
            child->fallback = suffix;
            child->report = suffix->is_keyword ? suffix : suffix->report;
            *tail++ = child;
        }
    free(queue);
}

static void scan(Node *root, const char *text, const char *end)
{
    for (Node *node = root; text < end; text++) {
        node = follow(root, node, *text);
        for (Node *found = node->is_keyword ? node : node->report; found; found = found->report)
            found->hits++;
    }
}

int main(int argc, char **argv)
{
    int keywords = int_arg(argc, argv, 1, 1, 200000);
    int letters = int_arg(argc, argv, 2, 1, 26);
    int pages = int_arg(argc, argv, 3, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 4);

    static char text[TEXT];
    for (int i = 0; i < TEXT; i++)
        text[i] = 'a' + rng_below(&rng, 1 + rng_below(&rng, letters));
    Node *root = allocate(1 + keywords * LONGEST, sizeof(Node)), *unused = root + 1;
    for (int i = 0; i < keywords; i++) {
        int length = SHORTEST + rng_below(&rng, LONGEST - SHORTEST + 1);
        add_keyword(root, text + rng_below(&rng, TEXT - LONGEST), length, &unused);
    }
    link_suffixes(root, unused - root);

    while (pages--) {
        const char *page = text + rng_below(&rng, TEXT - PAGE);
        scan(root, page, page + PAGE);
    }
    uint64_t sum = 0;
    for (const Node *node = root; node < unused; node++)
        sum = mix(sum, node->hits);
    print_checksum(sum);
    free(root);
    return 0;
}
