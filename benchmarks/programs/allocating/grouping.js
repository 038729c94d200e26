// Groups records by their name, and prints the groups and their worth: app grouping.js FILE
var PASSES = 3;
var records = JSON.parse(read(scriptArgs[0]));
var groups = {};
var worth = 0;

function add(record) {
    if (!groups[record.name])
        groups[record.name] = [];
    groups[record.name].push({ id: record.id, label: record.tags.join("/") });
    worth += record.stock * record.price;
}

for (var pass = 0; pass < PASSES; pass++)
    records.forEach(add);
print(Object.keys(groups).length, worth);
print(JSON.stringify(groups));
