//! Scalar replacement.

cases! {
    a_local_record_is_not_allocated: [Lacks("Allocate"), Lacks("in Field"), Has("Charge")] "
        function f(a, b) local p = { x = a, y = b } return p.x + p.y end
        f(1, 2)"

    a_local_list_is_not_allocated: [Lacks("Allocate"), Lacks("; Bounds")] "
        function f(a, b) local t = { a, b } return t[1] + t[2] + #t end
        f(1, 2)"

    a_returned_table_is_allocated_with_its_last_contents: [Exactly(1, "Allocate"), Lacks("Charge"), Lacks("Barrier")] "
        function f(a) local p = { x = 0 } p.x = a return p end
        f(1)"

    a_table_is_allocated_only_where_it_escapes: [Exactly(1, "Allocate"), Has("Charge")] "
        local kept = { last = false }
        function f(a) local p = { x = a } if a > 32 then kept.last = p return 0 end return p.x end
        f(_)"

    an_exit_describes_a_virtual_table: [Has("virtual#0=Table"), Lacks("Allocate")] "
        function f(a, b) local p = { x = a } return a // b + p.x end
        f(4, 2)"

    tables_from_two_branches_become_one: [Lacks("Allocate")] "
        function f(a) local p if a > 0 then p = { x = a } else p = { x = 0 } end return p.x end
        f(1) f(-1)"

    a_table_passes_through_an_inlined_call: [Lacks("Allocate"), Lacks("Call")] "
        local function point(x, y) return { x = x, y = y } end
        local function dot(p, q) return p.x * q.x + p.y * q.y end
        function f(a) return dot(point(a, 1), point(2, a)) + 1 end
        f(3)"

    an_instance_of_a_class_is_not_allocated: [Lacks("Allocate"), Lacks("; Metatable")] "
        local Box = {}
        Box.__index = Box
        function Box:get() return self.value end
        function f(a) return setmetatable({ value = a }, Box):get() + 1 end
        f(1)"

    a_local_closure_is_not_allocated: [Lacks("Allocate"), Lacks("Capture"), Lacks("Call")] "
        function f(a) local function add(b) return a + b end return add(1) + add(2) end
        f(1)"

    a_returned_closure_has_its_upvalue_closed_already: [Exactly(2, "Allocate"), Lacks("Capture")] "
        function f(a) return function() return a end end
        f(1)"

    a_table_goes_round_a_loop_in_registers: [Lacks("Allocate"), InLoop("Charge")] "
        function f(n)
          local sum = { x = 0 }
          for i = 1, n do sum = { x = sum.x + i } end
          return sum.x
        end
        f(4)"
}
