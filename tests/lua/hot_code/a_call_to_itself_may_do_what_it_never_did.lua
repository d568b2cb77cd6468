-- A function that calls only itself keeps what it knows across those calls, unless one of them does something new.
local function run(surprise)
  local state = { list = { 1, 2, 3 }, step = 1, total = 0, is_armed = false }
  local descend = load([[
    local surprise = ...
    local function descend(state, depth)
      local list, step = state.list, state.step
      state.total = state.total + list[1] + list[2] * step
      if depth > 0 then
        descend(state, depth - 1)
      elseif state.is_armed then
        surprise(state)
      end
      state.total = state.total + state.list[1] + state.list[2] * state.step
    end
    return descend
  ]])(surprise)
  for _ = 1, 1000 do descend(state, 7) end
  state.total, state.is_armed = 0, true
  descend(state, 7)
  return state.total - 8 * 3
end

assert(run(function() end) == 8 * 3)
assert(run(function(state) state.step = 10 end) == 8 * 21)
assert(run(function(state) state.list[1] = 0.5 end) == 8 * 2.5)
assert(run(function(state) state.list = { 5, 5 } end) == 8 * 10)
assert(run(function(state)
  for index = 4, 100 do state.list[index] = index end
  state.list[2] = 7
  collectgarbage()
end) == 8 * 8)
assert(run(function(state) setmetatable(state, { __index = { step = 3 } }).step = nil end) == 8 * 7)
