// nlohmann_json FILE ROUNDS parses a list of orders, adds each one's total and serialises the list.
#include <nlohmann/json.hpp>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::ostringstream file;
    file << std::ifstream(argv[1]).rdbuf();
    const std::string text = file.str();
    std::size_t sum = 0;
    for (int round = std::atoi(argv[2]); round > 0; round--) {
        nlohmann::json orders = nlohmann::json::parse(text);
        for (nlohmann::json &order : orders) {
            double total = 0;
            for (const nlohmann::json &item : order.at("items"))
                total += item.at("price").get<double>() * item.at("count").get<int>();
            order["total"] = total;
        }
        sum = sum * 131 + std::hash<std::string>()(orders.dump());
    }
    std::printf("%zx\n", sum);
}
