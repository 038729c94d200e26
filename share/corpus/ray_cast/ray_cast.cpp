// Renders shiny spheres above a floor by ray casting, with shadows and reflections.
// Arguments: image side, spheres, reflections, seed.
#include <algorithm>
#include <cmath>
#include <vector>

#include "../common.h"

namespace {

struct Vec {
    float x, y, z;

    Vec operator+(Vec v) const { return {x + v.x, y + v.y, z + v.z}; }
    Vec operator-(Vec v) const { return {x - v.x, y - v.y, z - v.z}; }
    Vec operator*(float scale) const { return {x * scale, y * scale, z * scale}; }
    float dot(Vec v) const { return x * v.x + y * v.y + z * v.z; }
    Vec unit() const { return *this * (1.0f / std::sqrt(dot(*this))); }
};

struct Ray {
    Vec origin, direction;

    Vec at(float distance) const { return origin + direction * distance; }
};

constexpr float horizon = 1000.0f;
constexpr float clearance = 0.002f;

struct Sphere {
    Vec centre, colour;
    float radius, shine;

    float distance_along(const Ray &ray) const
    {
        Vec offset = centre - ray.origin;
        float closest = offset.dot(ray.direction);
        float inside = radius * radius - offset.dot(offset) + closest * closest;
        if (inside < 0.0f)
            return horizon;
        float distance = closest - std::sqrt(inside);
        return distance > clearance ? distance : horizon;
    }
};

struct Scene {
    std::vector<Sphere> spheres;
    Vec sun = Vec{-0.5f, 1.0f, -0.4f}.unit();

    float light_at(Vec point, Vec normal) const
    {
        Ray ray{point, sun};
        bool shadowed = std::any_of(spheres.begin(), spheres.end(), [&](const Sphere &sphere) {
            return sphere.distance_along(ray) < horizon;
        });
        return 0.15f + (shadowed ? 0.0f : std::max(0.0f, normal.dot(sun)));
    }

    Vec background(const Ray &ray) const
    {
        if (ray.direction.y > -0.01f)
            return Vec{0.5f, 0.7f, 1.0f} * (1.0f - 0.5f * ray.direction.y);
        Vec point = ray.at(-ray.origin.y / ray.direction.y);
        int tile = static_cast<int>(std::floor(point.x) + std::floor(point.z));
        Vec colour = tile % 2 ? Vec{0.9f, 0.9f, 0.8f} : Vec{0.3f, 0.2f, 0.2f};
        return colour * light_at(point, {0.0f, 1.0f, 0.0f});
    }

    Vec trace(const Ray &ray, int reflections) const
    {
        const Sphere *hit = nullptr;
        float nearest = horizon;
        for (const Sphere &sphere : spheres) {
            float distance = sphere.distance_along(ray);
            if (distance < nearest) {
                nearest = distance;
                hit = &sphere;
            }
        }
        if (!hit)
            return background(ray);

        Vec point = ray.at(nearest);
        Vec normal = (point - hit->centre).unit();
        Vec colour = hit->colour * light_at(point, normal);
        if (reflections == 0)
            return colour;
        Ray bounce{point, ray.direction - normal * (2.0f * ray.direction.dot(normal))};
        return colour * (1.0f - hit->shine) + trace(bounce, reflections - 1) * hit->shine;
    }
};

} // namespace

int main(int argc, char **argv)
{
    int side = int_arg(argc, argv, 1, 1, 10000);
    int spheres = int_arg(argc, argv, 2, 1, 10000);
    int reflections = int_arg(argc, argv, 3, 0, 50);
    Rng rng = rng_arg(argc, argv, 4);

    auto between = [&rng](float low, float high) {
        return low + (high - low) * static_cast<float>(rng_unit(&rng));
    };
    Scene scene;
    scene.spheres.resize(spheres);
    for (Sphere &sphere : scene.spheres) {
        // Braced lists are evaluated from left to right.
        sphere.centre = {between(-5, 5), between(1, 6), between(7, 15)};
        sphere.colour = {between(0, 1), between(0, 1), between(0, 1)};
        sphere.radius = between(0.4f, 1.0f);
        sphere.shine = between(0.1f, 0.8f);
    }

    std::vector<Vec> row(side);
    uint64_t sum = 0;
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            Vec direction{(x + 0.5f) / side - 0.5f, 0.5f - (y + 0.5f) / side, 1.0f};
            row[x] = scene.trace({{0.0f, 3.0f, 0.0f}, direction.unit()}, reflections);
        }
        sum = mix_bytes(sum, row.data(), row.size() * sizeof(Vec));
    }
    print_checksum(sum);
    return 0;
}
