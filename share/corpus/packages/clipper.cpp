// Boolean operations on random polygons that cross themselves. Arguments: corners, rounds, seed.
#include "clipper.hpp"
#include "driver.h"

int main(int argc, char **argv)
{
    using namespace ClipperLib;
    int corners = int_arg(argc, argv, 1, 3, 10000);
    Rng rng = rng_arg(argc, argv, 3);
    uint64_t sum = 0;
    for (int round = count_arg(argc, argv, 2); round--;) {
        Clipper clipper;
        for (PolyType role : {ptSubject, ptClip}) {
            Path polygon(corners);
            for (IntPoint &corner : polygon) {
                corner.X = rng_below(&rng, 1000000);
                corner.Y = rng_below(&rng, 1000000);
            }
            clipper.AddPath(polygon, role, true);
        }
        Paths result;
        clipper.Execute(ClipType(round % 4), result, pftEvenOdd, pftNonZero);
        for (const Path &polygon : result)
            sum = mix_bytes(sum, polygon.data(), polygon.size() * sizeof(IntPoint));
    }
    print_checksum(sum);
}
