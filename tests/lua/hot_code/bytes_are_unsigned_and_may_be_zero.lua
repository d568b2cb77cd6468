-- Every byte, zero and the high ones too, survives each way of taking a string apart, comparing it and rebuilding it.
local escapes = {}
for code = 0, 255 do escapes[code + 1] = "\\" .. code end
local all = load("return '" .. table.concat(escapes) .. "'")()
local codes = {}
for code = 0, 255 do codes[load("return '\\" .. code .. "'")()] = code end

local function check(code)
  local made, cut = string.char(code), all:sub(code + 1, code + 1)
  assert(made == cut and #made == 1 and codes[made] == code and codes[cut] == code)
  assert(all:byte(code + 1) == code and all:byte(code - 256) == code and made:byte() == code and cut:byte(-1) == code)
  assert((cut == "\255") == (code == 255) and (made == "\128") == (code == 128) and (cut == "\0") == (code == 0))
  assert((made < "\128") == (code < 128) and all:find(made, 1, true) == code + 1)
  local joined = "\0" .. made .. "\255"
  assert(#joined == 3 and joined:byte(2) == code and joined:byte(3) == 255 and joined == string.char(0, code, 255))
  assert(("%c"):format(code) == made and string.pack("B", code) == made and string.unpack("B", cut) == code)
end
for i = 1, 2100 do check(32 + i % 90) end
for i = 0, 2559 do check(i % 256) end

local function character(code) return (string.char(code)) end
for _ = 1, 2100 do character(65) end
for _, code in ipairs({ -1, 256, 65 + (1 << 32), math.mininteger }) do assert(not pcall(character, code)) end
