/* Shared by the drivers of fetched libraries. Valid as C11 and as C++17. */
#ifndef CORPUS_DRIVER_H
#define CORPUS_DRIVER_H

#include "../common.h"

/* A file's content, with a zero byte after it. */
typedef struct {
    char *bytes;
    size_t size;
} File;

/* Reads the file that argument `index` names, or exits. */
static inline File file_arg(int argc, char **argv, int index)
{
    FILE *stream = index < argc ? fopen(argv[index], "rb") : NULL;
    if (!stream || fseek(stream, 0, SEEK_END))
        fail("cannot read the input file");
    File file = {NULL, (size_t)ftell(stream)};
    file.bytes = (char *)allocate(file.size + 1, 1);
    rewind(stream);
    if (fread(file.bytes, 1, file.size, stream) != file.size)
        fail("cannot read the input file");
    fclose(stream);
    return file;
}

static inline int count_arg(int argc, char **argv, int index)
{
    return int_arg(argc, argv, index, 1, 100000000);
}

#endif
