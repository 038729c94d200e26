-- The parts of Lua that application.lua leaves alone. Prints a line a part.
math.randomseed(assert(io.open(arg[1])):read("n"))
local random = math.random

local function pipeline(count)
  local numbers = coroutine.wrap(function()
    for _ = 1, count do coroutine.yield(random(1000)) end
  end)
  local sum = 0
  for number in numbers do
    local task = coroutine.create(function(n) return n + coroutine.yield(n * 2) end)
    local _, doubled = coroutine.resume(task, number)
    sum = sum + select(2, coroutine.resume(task, doubled))
  end
  return sum
end

local function compiler(count)
  local template = [[
    local limit, sum = %d, 0
    local function step(n) if n & 1 == 0 then return n >> 1 else return 3 * n + %d end end
    for i = 1, 4 do local t = {first = i, "text", 2.5e3}; sum = sum ~ step(t.first + limit) end
    while sum > limit do sum = sum // 2; if sum == 7 then goto done end end
    ::done:: return sum -- a comment
  ]]
  local sum = 0
  for _ = 1, count do
    local chunk = assert(load(template:format(random(999), random(99))))
    sum = sum + load(string.dump(chunk), "dumped", "b")()
  end
  return sum
end

local function records(count)
  local sum = 0
  for i = 1, count do
    local packed = string.pack("<i4 d s2 >I3", i, random(), ("ab"):rep(random(9)), random(9999))
    local a, b, c, d = string.unpack("<i4 d s2 >I3", packed)
    sum = sum + a + math.floor(math.exp(b) * 10) + #c:reverse() + math.fmod(d, 7)
  end
  return sum
end

local function unicode(count)
  local points, sum = {}, 0
  for i = 1, 60 do points[i] = random(0x20, 0x2fff) end
  for _ = 1, count do
    table.insert(points, 1, table.remove(points))
    local text = utf8.char(table.unpack(points))
    for at, point in utf8.codes(text) do sum = sum + at ~ point end
    sum = sum + utf8.len(text) + utf8.offset(text, 30)
  end
  return sum
end

local function errors(count)
  local closed, caught = 0, 0
  local guard = setmetatable({}, {__close = function() closed = closed + 1 end})
  local function risky(n)
    local _ <close> = guard
    if n == 1 then error({code = n}) elseif n == 2 then return nil + n end
  end
  for _ = 1, count do
    if not pcall(risky, random(3)) then caught = caught + 1 end
  end
  return closed, caught
end

print("pipeline", pipeline(40000))
print("compiler", compiler(3500))
print("records", records(70000))
print("unicode", unicode(7000))
print("errors", errors(100000))
