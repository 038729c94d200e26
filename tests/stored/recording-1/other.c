int other(int n) { int s = 0; while (n--) s += n % 7 ? n : 1; return s; }
