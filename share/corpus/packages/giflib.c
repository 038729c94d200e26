/* Encodes a picture of 512 columns as GIF, and decodes it. Arguments: file, rounds. */
#include "driver.h"
#include "gif_lib.h"

enum { WIDTH = 512 };

static int put(GifFileType *gif, const GifByteType *bytes, int size)
{
    File *stream = gif->UserData;
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
    return size;
}

static int get(GifFileType *gif, GifByteType *bytes, int size)
{
    File *stream = gif->UserData;
    memcpy(bytes, stream->bytes + stream->size, size);
    stream->size += size;
    return size;
}

int main(int argc, char **argv)
{
    File file = file_arg(argc, argv, 1);
    int height = (int)(file.size / WIDTH), error;
    char *encoded = allocate(2 * file.size + 4096, 1);
    ColorMapObject *colours = GifMakeMapObject(256, NULL);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        File written = {encoded, 0}, read = {encoded, 0};
        GifFileType *gif = EGifOpen(&written, put, &error);
        if (!EGifPutScreenDesc(gif, WIDTH, height, 8, 0, colours) ||
            !EGifPutImageDesc(gif, 0, 0, WIDTH, height, false, NULL) ||
            !EGifPutLine(gif, (GifPixelType *)file.bytes, WIDTH * height) ||
            !EGifCloseFile(gif, &error))
            fail("cannot encode");
        gif = DGifOpen(&read, get, &error);
        if (!gif || !DGifSlurp(gif) ||
            memcmp(gif->SavedImages->RasterBits, file.bytes, WIDTH * height))
            fail("the round trip failed");
        DGifCloseFile(gif, &error);
        sum = mix_bytes(sum, encoded, written.size);
    }
    print_checksum(sum);
}
