# One executable from all the sources in this folder. A project's own options are in options.mk.
# CFLAGS goes to every compile and link, in both languages.
CFLAGS = -O2
CXXFLAGS = $(CFLAGS)
CPPFLAGS = -I. -DNDEBUG
LDLIBS = -lm
-include options.mk

OBJECTS = $(addsuffix .o,$(basename $(sort $(wildcard *.c *.cpp))))

app: $(OBJECTS)
	$(if $(wildcard *.cpp),$(CXX),$(CC)) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LDLIBS)

.PHONY: clean
clean:
	rm -f app *.o
