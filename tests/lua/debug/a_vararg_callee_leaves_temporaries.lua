-- A vararg function moves up past its arguments, which then show among its caller's temporaries.
local function temporaries(first, ...)
  local found = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(2, index)
    if not name then return found, first end
    if name == "(temporary)" then found[#found + 1] = { value } end
  end
end

local found = temporaries(1, 2, 3)
assert(#found == 4)
assert(found[1][1] == temporaries and found[2][1] == nil and found[3][1] == 2 and found[4][1] == 3)
