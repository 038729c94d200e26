// Loads records with TinyXML-2, adds up two fields and prints them again: app FILE TIMES
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

#include "tinyxml2.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (int turns = std::atoi(argv[2]); turns > 0; turns--) {
        tinyxml2::XMLDocument document;
        if (document.LoadFile(argv[1]) != tinyxml2::XML_SUCCESS)
            return 1;
        long sum = 0;
        auto *record = document.RootElement()->FirstChildElement();
        for (; record; record = record->NextSiblingElement())
            sum += record->IntAttribute("id") + record->FirstChildElement("stock")->IntText();
        tinyxml2::XMLPrinter printer;
        document.Print(&printer);
        std::printf("%ld %zx\n", sum, std::hash<std::string_view>()(printer.CStr()));
    }
    return 0;
}
