# Drivers for programs from Debian's libstb-dev, libxxhash-dev and zlib1g-dev.
CFLAGS = -O2
LDLIBS = -lm
ZLIB_EXAMPLES = /usr/share/doc/zlib1g-dev/examples

stb_image: stb_image.o
xxhash: xxhash.o
enough: enough.o
make_images: make_images.o

enough.o: $(ZLIB_EXAMPLES)/enough.c
	$(CC) $(CFLAGS) -c -o $@ $<
