/* The fast path of strcmp, most of whose calls end at the first or second byte.

   It reads no byte that the comparison does not need, and returns the difference of two bytes, as
   glibc does. */

#include "fast_paths.h"

int __real_strcmp(const unsigned char *, const unsigned char *);

HIDDEN int __wrap_strcmp(const unsigned char *left, const unsigned char *right) {
    if (IS_GLIBCS(__real_strcmp)) {
        if (left[0] != right[0] || !left[0])
            return left[0] - right[0];
        if (left[1] != right[1] || !left[1])
            return left[1] - right[1];
    }
    return __real_strcmp(left, right);
}
