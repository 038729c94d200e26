CFLAGS = -O3 -Wall -fPIC
WITH_LIBRARY = -L. -lwords -Wl,-rpath,'$$ORIGIN'

words: main.o libwords.so
	$(CC) $(LDFLAGS) -o $@ main.o $(WITH_LIBRARY)

libwords.so: text.o scan.o table.o
	$(CC) $(LDFLAGS) -shared -o $@ $^

test_words: test_words.o libwords.so
	$(CC) $(LDFLAGS) -o $@ test_words.o $(WITH_LIBRARY)

check: words test_words
	./test_words
	./words 20 | grep -q times

main.o test_words.o text.o scan.o table.o: words.h

clean:
	rm -f words test_words libwords.so *.o
.PHONY: check clean
