# Drivers for libraries from Debian's packages, and Python extensions from the source distribution
# that is unpacked at sdist/. CFLAGS goes to every compile and link, in both languages.
CFLAGS = -O2
CXXFLAGS = $(CFLAGS)
LDFLAGS = $(CFLAGS)
LDLIBS = -lm
PYTHON = python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
ZLIB_EXAMPLES = /usr/share/doc/zlib1g-dev/examples

stb_image stb_image_write stb_truetype stb_vorbis xxhash enough make_images: %: %.o
	$(CC) $(LDFLAGS) -o $@ $^ $(LDLIBS)

enough.o: $(ZLIB_EXAMPLES)/enough.c
	$(CC) $(CFLAGS) -c -o $@ $<

eigen.o: CPPFLAGS = -DNDEBUG -I/usr/include/eigen3
nlohmann_json.o: CPPFLAGS = -DNDEBUG
eigen nlohmann_json: %: %.o
	$(CXX) $(LDFLAGS) -o $@ $^

# Extensions

EXTENSION = -fPIC -DNDEBUG -I$(PYTHON_INCLUDE)
objects = $(patsubst sdist/%,objects/%.o,$(sort $(wildcard $(addprefix sdist/,$1))))

objects/%.c.o: sdist/%.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(EXTENSION) $(CPPFLAGS) -c -o $@ $<

objects/%.cc.o: sdist/%.cc
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(EXTENSION) $(CPPFLAGS) -c -o $@ $<

_brotli.so: CPPFLAGS = -Isdist/c/include
_brotli.so: $(call objects,python/_brotli.c c/common/*.c c/dec/*.c c/enc/*.c)
	$(CC) $(LDFLAGS) -fPIC -shared -o $@ $^ $(LDLIBS)

_frame.so: CPPFLAGS = -Isdist/lz4libs
_frame.so: $(call objects,lz4/frame/_frame.c lz4libs/*.c)
	$(CC) $(LDFLAGS) -fPIC -shared -o $@ $^

DOUBLES = deps/double-conversion/double-conversion
ujson.so: CPPFLAGS = -D_GNU_SOURCE -Isdist/python -Isdist/lib -Isdist/$(DOUBLES)
ujson.so: $(call objects,python/*.c lib/*.c lib/*.cc $(DOUBLES)/*.cc)
	$(CXX) $(LDFLAGS) -fPIC -shared -o $@ $^ $(LDLIBS)

# Inputs

SEED = 1
FONTS = $(addprefix /usr/share/fonts/truetype/dejavu/DejaVu,Sans.ttf SansMono.ttf Serif.ttf)

.PHONY: images small_images image_series orders documents sounds

images: make_images
	./make_images 1000 750 1 85 tuning
	./make_images 900 1100 5 75 timing

small_images: make_images
	./make_images 640 480 2 85 tuning
	./make_images 500 700 7 75 timing

image_series: make_images
	for n in 0 1 2; do ./make_images 1200 900 $$((3 * $(SEED) + n)) $$((75 + 10 * n)) $$n || exit; done

orders:
	$(PYTHON) make_orders.py 1 2500 tuning.json
	$(PYTHON) make_orders.py 2 3500 timing.json

documents: orders
	cp $(FONTS) /usr/share/common-licenses/* .

sounds:
	cp /usr/share/sounds/freedesktop/stereo/*.oga .
