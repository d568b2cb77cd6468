-- A table's `__lt` and `__le` are not asked about C data, on whichever side that is.
local eager = setmetatable({}, { __lt = function() return true end, __le = function() return true end })
for _, compare in ipairs {
  function() return 1LL < eager end,
  function() return eager < 1LL end,
  function() return 1LL <= eager end,
  function() return eager <= 1LL end,
} do
  local ok, message = pcall(compare)
  assert(not ok and message:find "attempt to compare '")
end
