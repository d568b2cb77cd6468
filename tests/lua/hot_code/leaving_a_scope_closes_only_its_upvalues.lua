-- Every way out of a scope detaches that scope's variables from the stack, and leaves those of outer scopes shared.
local kept
local function capture(value, leave)
  local own = value
  kept = function()
    own = own + 1
    return own
  end
  return leave()
end
local function nothing() end
local ways = {
  function(i) capture(i, nothing) end,
  function(i) pcall(capture, i, function() error("e") end) end,
  function(i) xpcall(capture, nothing, i, nil) end,
  function(i) pcall(string.gsub, "a", ".", function() capture(i, nil) end) end,
  function(i)
    local thread = coroutine.create(function()
      local own = i
      kept = function() return own + 1 end
      coroutine.yield()
    end)
    coroutine.resume(thread)
    coroutine.close(thread)
  end,
}
local function run(way, i)
  local shared = 0
  local function add(amount) shared = shared + amount end
  way(i)
  local after_call = kept
  for own = i, i + 1 do
    kept = function() return own end
    break
  end
  local after_break = kept
  do
    local own = -i
    kept = function() return own end
    goto out
  end
  ::out::
  local reused, reused_too = "x", "y"
  shared = shared + 1
  add(10)
  assert(shared == 11 and after_call() == i + 1 and after_break() == i and kept() == -i)
  assert(reused .. reused_too == "xy")
end
for i = 1, 2100 do run(ways[1], i) end
for i = 1, 1500 do run(ways[i % #ways + 1], i) end
