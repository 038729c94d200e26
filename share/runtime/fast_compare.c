/* The fast paths of string comparisons, most of which end at the first or second byte.

   They read no byte that the comparison does not need, and return the difference of two bytes, as
   glibc does. */

#include "fast_paths.h"

typedef const unsigned char *bytes;

#if defined WRAP_strcmp
int __real_strcmp(bytes, bytes);

HIDDEN int __wrap_strcmp(bytes left, bytes right) {
    if (IS_GLIBCS(__real_strcmp)) {
        if (left[0] != right[0] || !left[0])
            return left[0] - right[0];
        if (left[1] != right[1] || !left[1])
            return left[1] - right[1];
    }
    return __real_strcmp(left, right);
}
#elif defined WRAP_strncmp
int __real_strncmp(bytes, bytes, size_t);

HIDDEN int __wrap_strncmp(bytes left, bytes right, size_t limit) {
    if (IS_GLIBCS(__real_strncmp) && LIKELY(limit)) {
        if (left[0] != right[0] || !left[0] || limit == 1)
            return left[0] - right[0];
        if (left[1] != right[1] || !left[1] || limit == 2)
            return left[1] - right[1];
    }
    return __real_strncmp(left, right, limit);
}
#endif
