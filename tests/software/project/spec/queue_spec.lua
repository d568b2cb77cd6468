local Queue = require "queue"

describe("a queue", function()
  local queue
  before_each(function() queue = Queue.new() end)

  it("keeps order", function()
    for i = 1, 2000 do queue:push(i) end
    for i = 1, 2000 do assert.are.equal(i, queue:pop()) end
  end)
  it("can be spied on", function()
    spy.on(queue, "push")
    queue:push { 1 }
    assert.spy(queue.push).was.called(1)
  end)
  it("refuses to pop nothing", function() assert.has_error(function() queue:pop() end, "empty") end)
  it("fails on purpose", function() assert.are.same({ 1, { 2 } }, { 1, { 3 } }) end)
  it("raises an error on purpose", function() return queue.absent.field end)
  pending "shrinks"
end)
