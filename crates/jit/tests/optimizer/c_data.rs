//! The FFI.

cases! {
    an_element_of_a_c_array_is_one_load: [Has("Load Float64"), Lacks("Call")] "
        local ffi = require('ffi')
        local array = ffi.new('double[4]')
        function f(a, i) return a[i] + 1 end
        f(array, 2)"

    a_local_struct_is_not_allocated: [Lacks("Allocate"), Lacks("CMemory")] "
        local point = require('ffi').typeof('struct { double x, y; }')
        function f(a) local p = point(a, 2) return p.x * p.y end
        f(1.5)"

    c_memory_is_loaded_in_every_iteration: [InLoop("in CMemory")] "
        local flag = require('ffi').new('int[1]')
        function f(n) local sum = 0 for _ = 1, n do sum = sum + flag[0] end return sum end
        f(4)"

    a_c_function_is_called_directly: [Has("CallC"), Lacks("Call(")] "
        local ffi = require('ffi')
        ffi.cdef('int abs(int);')
        local abs = ffi.C.abs
        function f(a) return abs(a) + 1 end
        f(-1)"

    bit_operations_are_instructions: [Has("Partial(RotateLeft)"), Lacks("Call")] "
        require('ffi')
        local bit = require('bit')
        function f(a) return bit.bxor(bit.rol(a, 5), a) + 1 end
        f(77)"

    a_sign_is_extended_only_where_it_is_read: [NotInLoop("SignExtend"), NotInLoop("Narrow"), InLoop("Integer32")] "
        local bit = require('bit')
        function f(n) local x = 1 for _ = 1, n do x = bit.bxor(bit.ror(x, 2), bit.lshift(x, 7), 9) end return bit.band(x, 255) end
        f(4)"

    a_constant_format_is_taken_apart: [Has("WriteFloat"), Has("WritePadded"), Lacks("Call")] "
        -- Lua 5.1
        local queue = require('string.buffer').new()
        function f(name, time) queue:putf('%-8s%.2f', name, time) end
        f('load', 1.5)"

    several_bytes_are_loaded_at_once: [Exactly(3, "LoadImmutable Bits8"), Lacks("Call")] "
        local byte = string.byte
        function f(s, i) local a, b, c = byte(s, i, i + 2) return a + b + c end
        f('words', 2)"
}
