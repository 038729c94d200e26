int first(int n) { int s = 0; while (n--) s += n % 7; return s; }
