-- The label ends its block, so the jump may pass over locals, which take the registers of the variables that it leaves.
local log = {}
local function closer(name)
  return setmetatable({}, { __close = function() log[#log + 1] = name end })
end

local function run(is_leaving)
  do
    do
      local first <close> = closer("first")
      local second <close> = closer("second")
      if is_leaving then goto out end
    end
    local passed = "passed"
    log[#log + 1] = passed
    ::out::
  end
  log[#log + 1] = "after"

  local kept = {}
  for i = 1, 2 do
    do
      local own = i
      kept[i] = function() return own end
      if is_leaving then goto continue end
    end
    local passed = 7
    log[#log + 1] = passed
    ::continue::
  end
  return kept[1]() .. kept[2]()
end

for i = 1, 100 do
  log = {}
  local is_leaving = i % 2 == 0
  assert(run(is_leaving) == "12")
  assert(table.concat(log, " ") == (is_leaving and "second first after" or "second first passed after 7 7"))
end
assert(load(string.dump(run)))
