-- Counts a text's words, and prints the shortest word of its first lines: app concordance.lua FILE
local KEPT_LINES = 10000
local counts, kept = {}, {}

for line in io.lines(arg[1]) do
  local tokens = {}
  for text in line:gmatch("%a+") do
    counts[text] = (counts[text] or 0) + 1
    tokens[#tokens + 1] = { text = text, size = #text }
  end
  if #kept < KEPT_LINES then kept[#kept + 1] = tokens end
end

local function is_shorter(one, other)
  if one.size == other.size then return one.text < other.text end
  return one.size < other.size
end

local report = {}
for number, tokens in ipairs(kept) do
  table.sort(tokens, is_shorter)
  local shortest = tokens[1].text
  report[number] = ("%d %s %d"):format(number, shortest:upper(), counts[shortest])
end
print(table.concat(report, "\n"))
