// Builds an inverted index of documents with standard containers and answers two-word queries.
// Arguments: documents, words per document, vocabulary size, queries, seed.
#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "../common.h"

namespace {

struct Posting {
    int document;
    int occurrences;
};

std::vector<std::string> tokenise(const std::string &text)
{
    std::vector<std::string> words;
    std::string word;
    for (char c : text) {
        if (c >= 'A' && c <= 'Z') {
            word += static_cast<char>(c - 'A' + 'a');
        } else if (c >= 'a' && c <= 'z') {
            word += c;
        } else if (!word.empty()) {
            words.push_back(word);
            word.clear();
        }
    }
    if (!word.empty())
        words.push_back(word);
    return words;
}

class Index {
public:
    void add(int document, const std::string &text)
    {
        std::unordered_map<std::string, int> counts;
        for (const std::string &word : tokenise(text))
            counts[word]++;
        for (const auto &[word, count] : counts)
            postings_[word].push_back({document, count});
    }

    // The documents that contain every word of the query, with their total occurrences.
    std::vector<Posting> search(const std::string &query) const
    {
        std::vector<Posting> hits;
        bool first = true;
        for (const std::string &word : tokenise(query)) {
            auto found = postings_.find(word);
            if (found == postings_.end())
                return {};
            hits = first ? found->second : intersect(hits, found->second);
            first = false;
        }
        return hits;
    }

    size_t words() const { return postings_.size(); }

private:
    static std::vector<Posting> intersect(const std::vector<Posting> &a,
                                          const std::vector<Posting> &b)
    {
        auto before = [](const Posting &p, int document) { return p.document < document; };
        std::vector<Posting> both;
        auto next = b.begin();
        for (const Posting &posting : a) {
            next = std::lower_bound(next, b.end(), posting.document, before);
            if (next != b.end() && next->document == posting.document)
                both.push_back({posting.document, posting.occurrences + next->occurrences});
        }
        return both;
    }

    std::unordered_map<std::string, std::vector<Posting>> postings_;
};

std::string random_word(Rng &rng)
{
    std::string word(3 + rng_below(&rng, 9), ' ');
    for (char &c : word)
        c = static_cast<char>('a' + rng_below(&rng, 26));
    if (rng_below(&rng, 6) == 0)
        word[0] = static_cast<char>(word[0] - 'a' + 'A');
    return word + ' ';
}

std::string random_text(const std::vector<std::string> &vocabulary, int words, Rng &rng)
{
    std::string text;
    for (int i = 0; i < words; i++) {
        double u = rng_unit(&rng);
        text += vocabulary[static_cast<size_t>(u * u * u * vocabulary.size())];
    }
    return text;
}

} // namespace

int main(int argc, char **argv)
{
    int documents = int_arg(argc, argv, 1, 1, 1000000);
    int length = int_arg(argc, argv, 2, 1, 100000);
    std::vector<std::string> vocabulary(int_arg(argc, argv, 3, 1, 1000000));
    int queries = int_arg(argc, argv, 4, 1, 10000000);
    Rng rng = rng_arg(argc, argv, 5);

    for (std::string &word : vocabulary)
        word = random_word(rng);
    Index index;
    for (int document = 0; document < documents; document++)
        index.add(document, random_text(vocabulary, length, rng));

    uint64_t sum = 0;
    for (int i = 0; i < queries; i++) {
        std::vector<Posting> hits = index.search(random_text(vocabulary, 2, rng));
        sum = mix_bytes(mix(sum, hits.size()), hits.data(), hits.size() * sizeof(Posting));
    }
    printf("%zu distinct words\n", index.words());
    print_checksum(sum);
    return 0;
}
