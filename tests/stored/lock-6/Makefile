CFLAGS = -O2
app: main.o work.o
	$(CC) $^ -Wl,-Map=app.map -o $@
check: app
	./app
