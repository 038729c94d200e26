#define FOR(index, end) for (int index = 0; index < (end); index++)
typedef double matrix[N][N];
