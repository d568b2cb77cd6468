-- Compresses a text with zlib, and expands it again through the streaming interface.
local ffi = require "ffi"

ffi.cdef [[
typedef struct {
  const uint8_t *next_in; unsigned avail_in; unsigned long total_in;
  uint8_t *next_out; unsigned avail_out; unsigned long total_out;
  const char *msg; void *state, *zalloc, *zfree, *opaque;
  int data_type; unsigned long adler, reserved;
} z_stream;
enum { Z_OK, Z_STREAM_END };

const char *zlibVersion(void);
unsigned long crc32(unsigned long crc, const uint8_t *bytes, unsigned length);
unsigned long compressBound(unsigned long length);
int compress2(uint8_t *target, unsigned long *length, const uint8_t *source, unsigned long source_length, int level);
int inflateInit_(z_stream *stream, const char *version, int stream_size);
int inflate(z_stream *stream, int flush);
int inflateEnd(z_stream *stream);
]]
local zlib = ffi.load "libz.so.1"

---@param text string
---@return string
local function compress(text)
  local length = ffi.new("unsigned long[1]", zlib.compressBound(#text))
  local buffer = ffi.new("uint8_t[?]", length[0])
  assert(zlib.compress2(buffer, length, text, #text, 9) == zlib.Z_OK)
  return ffi.string(buffer, length[0])
end

---@param packed string
---@return string? text
---@return string? problem
local function expand(packed)
  local stream, buffer, pieces = ffi.new "z_stream", ffi.new "uint8_t[256]", {}
  assert(zlib.inflateInit_(stream, zlib.zlibVersion(), ffi.sizeof(stream)) == zlib.Z_OK)
  ffi.gc(stream, zlib.inflateEnd)
  stream.next_in, stream.avail_in = packed, #packed
  repeat
    stream.next_out, stream.avail_out = buffer, ffi.sizeof(buffer)
    local status = zlib.inflate(stream, 0)
    if status < 0 then return nil, stream.msg ~= nil and ffi.string(stream.msg) or "unexpected end" end
    pieces[#pieces + 1] = ffi.string(buffer, ffi.sizeof(buffer) - stream.avail_out)
  until status == zlib.Z_STREAM_END
  return table.concat(pieces)
end

local text = ("The moon is gibbous. "):rep(50000)
local packed = compress(text)
assert(#packed < #text / 100 and expand(packed) == text)
print(("%d bytes came back whole, with CRC %08x"):format(#text, zlib.crc32(0, text, #text)))
print(expand "not compressed")
