// A user of TinyXML-2, which loads, searches and prints a catalogue: tinyxml2_tool FILE TIMES
#include <tinyxml2.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (int turn = 0; turn < std::atoi(argv[2]); turn++) {
        tinyxml2::XMLDocument document;
        if (document.LoadFile(argv[1]) != tinyxml2::XML_SUCCESS)
            return 1;
        double worth = 0;
        auto *item = document.RootElement()->FirstChildElement("item");
        for (; item; item = item->NextSiblingElement("item"))
            worth += item->IntAttribute("stock") * item->FirstChildElement("price")->DoubleText();
        tinyxml2::XMLPrinter printer;
        document.Print(&printer);
        std::printf("%.2f %zx\n", worth, std::hash<std::string_view>()(printer.CStr()));
    }
    return 0;
}
