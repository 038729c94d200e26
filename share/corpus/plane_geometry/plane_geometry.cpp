// Surveys point sets: convex hull, point-in-polygon tests and nearest neighbours in a k-d tree.
// Arguments: points, queries, surveys, seed.
#include <algorithm>
#include <limits>
#include <tuple>
#include <vector>

#include "../common.h"

namespace {

struct Point {
    int64_t x, y;
};

Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
int64_t cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
int64_t norm(Point a) { return a.x * a.x + a.y * a.y; }

template <bool Vertical>
struct Along {
    bool operator()(const Point &a, const Point &b) const
    {
        if constexpr (Vertical)
            return std::tie(a.y, a.x) < std::tie(b.y, b.x);
        else
            return std::tie(a.x, a.y) < std::tie(b.x, b.y);
    }
};

using Points = std::vector<Point>;

template <typename Iterator>
void append_chain(Iterator first, Iterator last, Points &hull)
{
    const size_t base = hull.size();
    for (; first != last; ++first) {
        while (hull.size() >= base + 2 &&
               cross(hull.back() - hull[hull.size() - 2], *first - hull.back()) <= 0)
            hull.pop_back();
        hull.push_back(*first);
    }
    hull.pop_back();
}

Points convex_hull(Points points)
{
    std::sort(points.begin(), points.end(), Along<false>());
    Points hull;
    append_chain(points.begin(), points.end(), hull);
    append_chain(points.rbegin(), points.rend(), hull);
    return hull;
}

bool encloses(const Points &polygon, Point point)
{
    bool inside = false;
    Point from = polygon.back();
    for (Point to : polygon) {
        if ((from.y > point.y) != (to.y > point.y))
            inside ^= (cross(to - from, point - from) > 0) == (to.y > from.y);
        from = to;
    }
    return inside;
}

// The tree is implicit: the middle of a range splits it, on alternate axes.
template <bool Vertical>
void arrange(Point *first, Point *last)
{
    if (last - first < 2)
        return;
    Point *middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, Along<Vertical>());
    arrange<!Vertical>(first, middle);
    arrange<!Vertical>(middle + 1, last);
}

template <bool Vertical>
int64_t nearest(const Point *first, const Point *last, Point query, int64_t best)
{
    if (first == last)
        return best;
    const Point *middle = first + (last - first) / 2;
    Point gap = query - *middle;
    int64_t across = Vertical ? gap.y : gap.x;
    std::pair near{first, middle}, far{middle + 1, last};
    if (across > 0)
        std::swap(near, far);
    best = nearest<!Vertical>(near.first, near.second, query, std::min(best, norm(gap)));
    return across * across < best ? nearest<!Vertical>(far.first, far.second, query, best) : best;
}

Point in_disc(int radius, Rng &rng)
{
    for (;;) {
        Point point{rng_below(&rng, 2 * radius) - radius, rng_below(&rng, 2 * radius) - radius};
        if (norm(point) < int64_t(radius) * radius)
            return point;
    }
}

} // namespace

int main(int argc, char **argv)
{
    Points points(int_arg(argc, argv, 1, 3, 10000000));
    int queries = int_arg(argc, argv, 2, 1, 10000000);
    int surveys = int_arg(argc, argv, 3, 1, 1000000);
    Rng rng = rng_arg(argc, argv, 4);

    uint64_t sum = 0;
    while (surveys--) {
        for (Point &point : points)
            point = in_disc(1000000, rng);
        const Points hull = convex_hull(points);
        Point *first = points.data(), *last = first + points.size();
        arrange<false>(first, last);
        for (int i = 0; i < queries; i++)
            if (Point query = in_disc(1200000, rng); encloses(hull, query))
                sum = mix(sum, nearest<false>(first, last, query,
                                              std::numeric_limits<int64_t>::max()));
    }
    print_checksum(sum);
    return 0;
}
