// Tokenises a CSV table with quoted fields, infers each cell's type, and totals groups of rows.
// Arguments: rows, columns, groups, reports, seed.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "../common.h"

namespace {

struct Money {
    int64_t cents;
};

using Cell = std::variant<std::monostate, int64_t, Money, std::string_view>;

std::optional<int64_t> whole_number(std::string_view text)
{
    if (text.empty() || text.size() > 15)
        return std::nullopt;
    int64_t value = 0;
    for (char c : text) {
        if (c < '0' || c > '9')
            return std::nullopt;
        value = 10 * value + (c - '0');
    }
    return value;
}

Cell infer(std::string_view text)
{
    if (text.empty())
        return {};
    if (auto number = whole_number(text))
        return *number;
    if (size_t size = text.size(); size > 3 && text[size - 3] == '.') {
        auto units = whole_number(text.substr(0, size - 3));
        auto cents = whole_number(text.substr(size - 2));
        if (units && cents)
            return Money{100 * *units + *cents};
    }
    return text;
}

template <typename Handler>
void for_each_row(std::string_view text, Handler handle)
{
    std::vector<Cell> row;
    bool quoted = false;
    for (size_t start = 0, at = 0; at < text.size(); at++) {
        char c = text[at];
        if (c == '"') {
            quoted = !quoted;
        } else if (!quoted && (c == ',' || c == '\n')) {
            std::string_view field = text.substr(start, at - start);
            bool wrapped = field.size() >= 2 && field.front() == '"';
            row.push_back(wrapped ? Cell(field.substr(1, field.size() - 2)) : infer(field));
            start = at + 1;
            if (c == '\n') {
                handle(row);
                row.clear();
            }
        }
    }
}

struct Totals {
    int64_t blanks = 0, largest = 0, cents = 0, letters = 0;
    void operator()(std::monostate) { blanks++; }
    void operator()(int64_t number) { largest = std::max(largest, number); }
    void operator()(Money money) { cents += money.cents; }
    void operator()(std::string_view text) { letters += text.size(); }
};

std::string random_field(int column, Rng &rng)
{
    static const char *const notes[] = {"paid", "\"late, again\"", "\"marked \"\"urgent\"\"\"",
                                        "awaiting stock", "\"two\nlines\"", ""};
    if (column % 3 == 2)
        return notes[rng_below(&rng, 6)];
    std::string digits = std::to_string(100 + rng_below(&rng, 10 << rng_below(&rng, 20)));
    return column % 3 ? digits.insert(digits.size() - 2, ".") : digits;
}

} // namespace

int main(int argc, char **argv)
{
    int rows = int_arg(argc, argv, 1, 1, 1000000);
    int columns = int_arg(argc, argv, 2, 1, 200);
    int groups = int_arg(argc, argv, 3, 1, 1000000);
    int reports = int_arg(argc, argv, 4, 1, 100000);
    Rng rng = rng_arg(argc, argv, 5);

    std::string table;
    for (int row = 0; row < rows; row++) {
        table += std::to_string(rng_below(&rng, groups));
        for (int column = 1; column < columns; column++)
            table.append(",").append(random_field(column, rng));
        table += '\n';
    }

    uint64_t sum = 0;
    for (int report = 0; report < reports; report++) {
        std::map<int64_t, Totals> by_group;
        for_each_row(table, [&](const std::vector<Cell> &row) {
            Totals &totals = by_group[std::get<int64_t>(row[0]) / (1 + report % 4)];
            for (const Cell &cell : row)
                std::visit(totals, cell);
        });
        for (const auto &[group, totals] : by_group)
            sum = mix_bytes(mix(sum, group), &totals, sizeof totals);
    }
    print_checksum(sum);
    return 0;
}
