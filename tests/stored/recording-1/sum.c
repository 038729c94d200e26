
unsigned stride(unsigned);
unsigned sum(unsigned rounds) {
    volatile unsigned total = 0;
#ifdef MARKED
    
#endif
    for (unsigned i = 0; i < rounds; i++) total += stride(i);
    return total;
}
