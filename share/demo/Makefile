CFLAGS = -O2 -Wall

sketch: main.o picture.o filters.o
	$(CC) $(LDFLAGS) -o $@ $^

main.o picture.o filters.o: picture.h

clean:
	rm -f sketch *.o
.PHONY: clean
