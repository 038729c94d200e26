-- What scripts mostly do: objects, tables, closures, arithmetic and text. Prints a line a part.
local state = assert(io.open(arg[1])):read("n")
local function random(limit)
  state = (state * 1103515245 + 12345) % 2147483648
  return (state >> 8) % limit + 1
end

local syllables = {"ka", "lo", "min", "tur", "es", "va", "ro", "pli", "an", "shu", "de", "or"}
local function word()
  local text = ""
  for _ = 1, random(3) do text = text .. syllables[random(#syllables)] end
  return text
end

local function concordance(lines)
  local counts, words = {}, {}
  for _ = 1, lines do
    local line = {}
    for i = 1, 4 + random(8) do line[i] = word() end
    for each in table.concat(line, " "):gsub("^%l", string.upper):gmatch("%a+") do
      each = each:lower()
      if not counts[each] then words[#words + 1] = each end
      counts[each] = (counts[each] or 0) + 1
    end
  end
  table.sort(words, function(a, b)
    if counts[a] ~= counts[b] then return counts[a] > counts[b] end
    return a < b
  end)
  return #words, words[1], counts[words[1]], words[#words]
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({x = x, y = y}, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector:scaled(by) return vector(self.x * by, self.y * by) end
function Vector:length() return math.sqrt(self.x * self.x + self.y * self.y) end

local function particles(count, steps)
  local all, bounces, distance = {}, 0, 0
  for i = 1, count do
    all[i] = {at = vector(random(100), random(100)), speed = vector(random(9) - 5, random(9) - 5)}
  end
  for _ = 1, steps do
    for _, each in ipairs(all) do
      each.at = each.at + each.speed:scaled(0.25)
      each.speed.y = each.speed.y - 0.1
      if each.at.y < 0 and each.speed.y < 0 then
        each.speed.y, bounces = -0.9 * each.speed.y, bounces + 1
      end
      distance = distance + each.speed:length()
    end
  end
  return bounces, ("%.6f"):format(distance)
end

local function route(side)
  local cost, best, heap, size = {}, {0}, {1}, 1
  for i = 1, side * side do cost[i] = random(9) end
  local function visit(cell, so_far)
    if not cost[cell] or best[cell] then return end
    best[cell], size = so_far + cost[cell], size + 1
    local at = size
    while at > 1 and best[heap[at // 2]] > best[cell] do heap[at], at = heap[at // 2], at // 2 end
    heap[at] = cell
  end
  while size > 0 do
    local cell, last, at = heap[1], heap[size], 1
    size = size - 1
    while 2 * at <= size do
      local child = 2 * at
      if child < size and best[heap[child + 1]] < best[heap[child]] then child = child + 1 end
      if best[heap[child]] >= best[last] then break end
      heap[at], at = heap[child], child
    end
    heap[at] = last
    if cell % side ~= 0 then visit(cell + 1, best[cell]) end
    if cell % side ~= 1 then visit(cell - 1, best[cell]) end
    visit(cell + side, best[cell])
    visit(cell - side, best[cell])
  end
  return best[side * side]
end

local function document(depth)
  if depth == 0 or random(6) == 1 then return random(2) == 1 and word() or random(100000) end
  local node = {}
  for i = 1, 1 + random(4) do node[i] = document(depth - 1) end
  return node
end

local function encode(value, out)
  if type(value) ~= "table" then
    out[#out + 1] = type(value) == "string" and ('"%s"'):format(value) or tostring(value)
    return out
  end
  for i, each in ipairs(value) do
    out[#out + 1] = i == 1 and "[" or ","
    encode(each, out)
  end
  out[#out + 1] = "]"
  return out
end

local function decode(text, at)
  local first = text:sub(at, at)
  if first == '"' then return text:match('^"(%a*)"()', at) end
  if first ~= "[" then
    local digits, after = text:match("^(%d+)()", at)
    return tonumber(digits), after
  end
  local list = {}
  repeat list[#list + 1], at = decode(text, at + 1) until text:byte(at) == 93
  return list, at + 1
end

local function round_trips(count)
  local bytes = 0
  for _ = 1, count do
    local text = table.concat(encode(document(4), {}))
    assert(table.concat(encode(decode(text, 1), {})) == text)
    bytes = bytes + #text
  end
  return bytes
end

local function stock_keeping(events)
  local shelves, handlers, total = {}, {}, 0
  for i = 1, 8 do
    handlers[i] = function(name, ...)
      local amount = (shelves[name] or 0) + select("#", ...) * (i - 3)
      shelves[name] = amount > 0 and amount or nil
    end
  end
  for event = 1, events do
    handlers[random(8)]("item" .. random(500), table.unpack(syllables, 1, random(4)))
    if event % 200 == 0 then
      for _, amount in pairs(shelves) do total = total + amount end
    end
  end
  return total
end

print("concordance", concordance(5000))
print("particles", particles(300, 300))
print("route", route(200))
print("round trips", round_trips(350))
print("stock keeping", stock_keeping(60000))
