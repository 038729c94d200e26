# many_units.sh COUNT writes a project of that many tiny units, which all run, in this folder.
set -eu
numbers=$(seq 0 $(($1 - 1)))
calls=60000000 # about a fifth of a second

for number in $numbers; do
    cat > "step$number.c" <<END
unsigned step$number(unsigned state)
{
    return (state ^ state >> $((5 + number % 17))) * $((2 * number + 69069))u + $number;
}
END
done

cat > main.c <<END
#include <stdio.h>
$(printf 'unsigned step%d(unsigned);\n' $numbers)

int main(void)
{
    unsigned state = 1;
    for (int round = 0; round < $((calls / $1)); round++) {
$(printf '        state = step%d(state);\n' $numbers)
    }
    printf("%u\n", state);
}
END

cat > Makefile <<'END'
app: $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
	$(CC) $(CFLAGS) -o $@ $^
END
