unsigned stride(unsigned i) { return i % 3 ? i & 1 : 2; }
