/* A parser for JSON without exponents. Nodes come from a pool and point into the text. */
#ifndef JSON_H
#define JSON_H

typedef enum { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

typedef struct Json {
    JsonKind kind;
    int key_length;
    const char *key; /* set for the members of an object */
    double number;   /* a number's or boolean's value, or a string's length */
    struct Json *child, *next;
} Json;

typedef struct {
    const char *cursor;
    Json *pool;
    int used, capacity;
} JsonParser;

/* Returns NULL if the text is malformed or the pool is full. */
Json *json_parse(JsonParser *parser);

#endif
