CFLAGS = -O2
app: a.o
	$(CC) -o $@ a.o
