// Reads records with JsonCpp, adds up a field and prints them again: app FILE
#include <fstream>
#include <functional>
#include <iostream>

#include "json/json.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    Json::Value records;
    std::ifstream(argv[1]) >> records;
    long stock = 0;
    for (const Json::Value &record : records)
        stock += record["stock"].asInt();
    Json::StreamWriterBuilder compact;
    compact["indentation"] = "";
    std::string printed = Json::writeString(compact, records);
    std::cout << stock << ' ' << std::hash<std::string>()(printed) << '\n';
    return 0;
}
