/* Recursive-descent JSON parsing. */
#include "json.h"

#include <ctype.h>
#include <string.h>

static int accept(JsonParser *parser, const char *token)
{
    while (isspace((unsigned char)*parser->cursor))
        parser->cursor++;
    size_t length = strlen(token);
    if (*parser->cursor != *token || strncmp(parser->cursor, token, length) != 0)
        return 0;
    parser->cursor += length;
    return 1;
}

/* Skips past the closing quote and returns the raw length, or -1 if there is no such quote. */
static int scan_string(JsonParser *parser)
{
    const char *start = parser->cursor, *p = start;
    for (; *p != '"'; p++) {
        if (*p == '\\')
            p++;
        if (*p == '\0')
            return -1;
    }
    parser->cursor = p + 1;
    return (int)(p - start);
}

static Json *parse_number(JsonParser *parser, Json *node)
{
    double scale = accept(parser, "-") ? -1.0 : 1.0;
    const char *p = parser->cursor;
    if (!isdigit((unsigned char)*p))
        return NULL;
    while (isdigit((unsigned char)*p))
        node->number = node->number * 10 + (*p++ - '0');
    if (*p == '.')
        for (p++; isdigit((unsigned char)*p); p++, scale *= 10)
            node->number = node->number * 10 + (*p - '0');
    node->kind = JSON_NUMBER;
    node->number /= scale;
    parser->cursor = p;
    return node;
}

static Json *parse_members(JsonParser *parser, Json *node, JsonKind kind, const char *closer)
{
    Json **tail = &node->child;
    node->kind = kind;
    if (accept(parser, closer))
        return node;
    do {
        const char *key = NULL;
        int key_length = 0;
        if (kind == JSON_OBJECT) {
            if (!accept(parser, "\""))
                return NULL;
            key = parser->cursor;
            key_length = scan_string(parser);
            if (key_length < 0 || !accept(parser, ":"))
                return NULL;
        }
        Json *member = json_parse(parser);
        if (!member)
            return NULL;
        member->key = key;
        member->key_length = key_length;
        *tail = member;
        tail = &member->next;
    } while (accept(parser, ","));
    return accept(parser, closer) ? node : NULL;
}

Json *json_parse(JsonParser *parser)
{
    if (parser->used == parser->capacity)
        return NULL;
    Json *node = &parser->pool[parser->used++];
    *node = (Json){.kind = JSON_NULL};
    if (accept(parser, "{"))
        return parse_members(parser, node, JSON_OBJECT, "}");
    if (accept(parser, "["))
        return parse_members(parser, node, JSON_ARRAY, "]");
    if (accept(parser, "\"")) {
        node->kind = JSON_STRING;
        node->number = scan_string(parser);
        return node->number < 0 ? NULL : node;
    }
    node->number = accept(parser, "true");
    if (node->number != 0 || accept(parser, "false")) {
        node->kind = JSON_BOOL;
        return node;
    }
    return accept(parser, "null") ? node : parse_number(parser, node);
}
