-- A module for busted to test and for luacheck to find fault with.
local Queue, unused = {}, nil
Queue.__index = Queue

function Queue.new() return setmetatable({ first = 1, last = 0 }, Queue) end

function Queue:push(value, ignored)
  self.last = self.last + 1
  self[self.last] = value
end

function Queue:pop()
  if self.first > self.last then error "empty" end
  value, self[self.first], self.first = self[self.first], nil, self.first + 1
  return value
end

return Queue
