// Objects, strings, closures and regular expressions. Arguments: the number of words, the seed.
var count = Number(scriptArgs[0]), state = Number(scriptArgs[1]);

function draw(bound) {
    state = (state * 1103 + 12345) % 65521;
    return state % bound;
}

function Node(word) {
    this.word = word;
    this.count = 0;
    this.left = this.right = null;
}

Node.prototype.add = function (word) {
    if (word === this.word) return ++this.count;
    var side = word < this.word ? "left" : "right";
    return (this[side] || (this[side] = new Node(word))).add(word);
};

Node.prototype.each = function (visit) {
    if (this.left) this.left.each(visit);
    visit(this);
    if (this.right) this.right.each(visit);
};

var syllables = ["ta", "re", "mi", "on", "sol", "ka", "ber"], root = new Node("mi"), sum = 0;
for (var i = 0; i < count; i++) {
    var word = "";
    for (var length = 1 + draw(4); length--;) word += syllables[draw(syllables.length)];
    root.add(word.replace(/([aeiou])on/, "$1n"));
}
root.each(function (node) {
    for (var at = 0; at < node.word.length; at++)
        sum = (sum * 31 + node.word.charCodeAt(at) + node.count) % 1000003;
});
print(sum);
