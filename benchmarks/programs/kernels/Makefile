# SHAPE is library or program. The file `expected` has what stock's build prints for the test.
OBJECTS = padding.o searching.o hashing.o sorting.o filtering.o converting.o further.o
ROUNDS ?= 1

ifeq ($(SHAPE),library)
CFLAGS = $(LEVEL) -fPIC
main: main.o libkernels.so
	$(CC) $(CFLAGS) main.o -L. -lkernels -Wl,-rpath,'$$ORIGIN' -o $@
libkernels.so: $(OBJECTS)
	$(CC) $(CFLAGS) -shared $^ -o $@
else
CFLAGS = $(LEVEL)
main: main.o $(OBJECTS)
	$(CC) $(CFLAGS) $^ -o $@
endif

# These bytes come first in the linked code, and move all of it.
padding.o: padding.s
	$(AS) --noexecstack $< -o $@

check: main
	./main test $(ROUNDS) > printed
	cmp printed expected
