//! Calls, inlining and intrinsics.

cases! {
    a_small_function_is_inlined: [Lacks("Call"), Has("Multiply")] "
        local function double(a) return a * 2 end
        function f(a) return double(a) + 1 end
        f(1)"

    an_unknown_callee_is_guarded_and_inlined: [Has("; Identity"), Lacks("Call")] "
        local function double(a) return a * 2 end
        function f(g, a) return g(a) + 1 end
        f(double, 1)"

    two_targets_are_both_inlined: [Has("Multiply"), Has("Xor"), Lacks("Call")] "
        local function double(a) return a * 2 end
        local function flip(a) return ~a end
        function f(g, a) return g(a) + 1 end
        f(double, 1) f(flip, 1)"

    a_tail_call_is_inlined: [Lacks("tail call"), Has("Multiply")] "
        local function double(a) return a * 2 end
        function f(a) return double(a + 1) end
        f(1)"

    a_metamethod_is_inlined: [Lacks("Call"), Has("in Field n")] "
        local meta = { __add = function(a, b) return a.n + b.n end }
        local one = setmetatable({ n = 1 }, meta)
        function f(a, b) return a + b end
        f(one, one)"

    pcall_is_inlined: [Lacks("Call"), Has("Multiply")] "
        local function double(a) return a * 2 end
        function f(a) local _, b = pcall(double, a) return b end
        f(1)"

    varargs_are_flattened: [Lacks("MoveValues"), Lacks("Call")] "
        local function sum(...) local a, b = ... return a + b + select('#', ...) end
        function f(a) return sum(a, a) + 1 end
        f(1)"

    a_library_function_without_ir_is_called: [Has("Call(Native")] "
        function f(s) return #s:upper() end
        f('abc')"

    rounding_is_an_instruction: [Has("= Floor"), Lacks("Call")] "
        function f(x) return math.floor(x) + 1 end
        f(1.5)"

    the_greater_of_two_integers_needs_no_branch: [Has("Maximum"), Lacks("branch")] "
        function f(a, b) return math.max(a, b) + 1 end
        f(1, 2)"

    a_function_passes_its_own_arguments_in_registers: [Has("Call(Own")] "
        function f(n)
          if n < 1 then return 0 end
          local a, b, c = n * 3 % 7, n * 5 % 11, n * 7 % 13
          local d, e, g = (a * b + c) % 17, (b * c + a) % 19, (c * a + b) % 23
          return f(n - 1) + d + e + g
        end
        f(2)"

    a_call_to_itself_forgets_only_what_it_writes: [Has("; Interrupted"), Exactly(1, "Equal Integer in Field a")] "
        local p = { a = 1, b = 2, c = 3, d = 4 }
        function f(n)
          if n < 1 then return 0 end
          local before = (p.a * p.b + p.c) % 17 + (p.b * p.c + p.d) % 19 + (p.c * p.d + p.a) % 23
          return f(n - 1) + before + p.a
        end
        f(2)"

    a_result_that_is_known_to_be_false_is_not_tested_again: [Exactly(2, "branch")] "
        local function both(list, i) return list[i] and list[i + 1] end
        function f(list, i) if both(list, i) then return 1 end return 2 end
        local list = { true, true, false, true }
        f(list, 1) f(list, 2) f(list, 3)"
}
