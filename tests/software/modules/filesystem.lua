local lfs = require "lfs"

local folder = os.tmpname()
assert(os.remove(folder) and lfs.mkdir(folder) and lfs.chdir(folder))
for i = 1, 300 do
  local file <close> = assert(io.open("file" .. i, "w"))
  assert(lfs.lock(file, "w") and file:write(("x"):rep(i)) and lfs.unlock(file))
end
local count, bytes = 0, 0
for name in lfs.dir "." do
  local attributes = lfs.attributes(name)
  if attributes.mode == "file" then
    count, bytes = count + 1, bytes + attributes.size
    assert(os.remove(name))
  end
end
print(count, bytes, lfs.attributes "absent")
print(pcall(lfs.dir, "absent"))
print(lfs.chdir "/", lfs.rmdir(folder))
