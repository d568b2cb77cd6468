-- A specification of the size that a middling library has: 1,000 cases, with deep comparisons, spies and errors.
local busted = require("busted")
local check, spy = require("luassert"), require("luassert.spy")
local List, tablex, stringx = require("pl.List"), require("pl.tablex"), require("pl.stringx")

for group = 1, 40 do
  busted.describe("shelf " .. group, function()
    local items
    busted.before_each(function()
      items = List.range(1, 8):map(function(id) return { id = id, name = "item " .. id, tags = { "new", group } } end)
    end)
    for case = 1, 5 do
      busted.it("copies " .. case, function()
        check.are.same(items, tablex.deepcopy(items))
        check.are_not.equal(items[1], tablex.copy(items[1]))
      end)
      busted.it("filters " .. case, function()
        local few = items:filter(function(item) return item.id <= case end)
        check.are.equal(case, #few)
        check.is_true(few[case].id == case)
        check.is_nil(few[case + 1])
      end)
      busted.it("names " .. case, function()
        check.are.same({ "item", tostring(case) }, stringx.split(items[case].name))
        check.matches("^item %d$", items[case].name)
      end)
      busted.it("visits " .. case, function()
        local visit = spy.new(function() end)
        for item in items:iter() do visit(item.id) end
        check.spy(visit).was.called(8)
        check.spy(visit).was.called_with(case)
      end)
      busted.it("refuses " .. case, function()
        check.has_error(function() items:insert("first", case) end)
        check.has_no.errors(function() items:insert(case, {}) end)
      end)
    end
  end)
end
