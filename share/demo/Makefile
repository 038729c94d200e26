CFLAGS = -O3 -Wall

words: main.o text.o scan.o table.o
	$(CC) $(LDFLAGS) -o $@ $^

main.o text.o scan.o table.o: words.h

clean:
	rm -f words *.o
.PHONY: clean
