//! Numbers, strings, tests and variables.

cases! {
    integers_need_one_guard_each: [Exactly(2, "GuardMemory"), Has("= Add"), Lacks("Float")] "
        function f(a, b) return a + b end
        f(1, 2)"

    floats_stay_unboxed: [Has("FloatMultiply"), Has("FloatAdd"), Lacks("ToBits")] "
        function f(x, y) return x * y + x end
        f(1.5, 2.5)"

    an_integer_meets_a_float_by_conversion: [Has("IntegerToFloat"), Lacks("branch")] "
        function f(n, x) return n * x end
        f(2, 0.5)"

    an_operand_of_either_kind_is_tested: [Has("= Add"), Has("FloatAdd"), Has("branch")] "
        function f(n) return n + 1 end
        f(1) f(1.5)"

    constants_fold_through_variables: [Has("], 42 in Stack"), Lacks("Multiply")] "
        function f() local a = 6 local b = a + 1 return a * b end
        f()"

    a_computation_is_done_once: [Exactly(1, "Multiply")] "
        function f(a, b) return a * b + a * b end
        f(3, 4)"

    constant_additions_are_combined: [Exactly(1, "= Add")] "
        function f(a) return a + 1 + 2 - 7 end
        f(3)"

    a_modulo_by_a_power_of_two_is_a_mask: [Has("And"), Lacks("Modulo")] "
        function f(a) return a % 8 end
        f(13)"

    a_division_by_a_power_of_two_is_a_product: [Has("FloatMultiply"), Lacks("FloatDivide")] "
        function f(x) return x / 4 end
        f(1.5)"

    a_divisor_is_guarded_against_zero: [Has("; Arithmetic"), Has("FloorDivide")] "
        function f(a, b) return a // b end
        f(7, 2)"

    a_square_needs_no_call: [Has("FloatMultiply"), Lacks("Power")] "
        function f(x) return x ^ 2 end
        f(1.5)"

    code_that_has_never_run_is_an_exit: [Has("exit Unreached"), Lacks("Concatenate")] "
        function f(a) if a < 0 then return 'negative ' .. a end return a end
        f(1)"

    a_rare_outcome_is_cold: [Has("cold"), Lacks("Unreached")] "
        function f(a) if a == 1 then return a * 3 end return a + 1 end
        f(_)"

    a_join_keeps_a_common_tag: [Has("], Integer in Stack"), Has("b3(v2):")] "
        function f(a) local b = 1 if a > 0 then b = a * 2 end return b end
        f(1) f(-1)"

    a_test_of_type_is_a_test_of_the_tag: [Lacks("TypeName"), Lacks("Call")] "
        function f(v) if type(v) == 'table' then return 1 end return 2 end
        f({}) f('')"

    a_character_is_compared_as_a_byte: [Lacks("Character"), Lacks("Substring")] "
        function f(s, i) if s:sub(i, i) == 'a' then return 1 end return 2 end
        f('abc', 1) f('abc', 2)"

    a_search_needs_no_frame: [Exactly(1, "Search"), Lacks("Call")] "
        local find = string.find
        function f(s, i) local _, last = find(s, '^%a+', i) return last or i end
        f('abc def', 1) f('abc def', 4)"

    the_handler_of_a_join_is_inlined: [Lacks("Call"), Lacks("Concatenate")] "
        local class = { __concat = function(a, b) return a.size + b.size end }
        local object = setmetatable({ size = 1 }, class)
        function f(a, b) return a .. b end
        f(object, object)"

    a_concatenation_is_one_call: [Exactly(1, "Concatenate")] "
        function f(a, b) return a .. ', ' .. b end
        f('x', 'y')"

    an_unassigned_upvalue_is_a_constant: [Has(", 10"), Lacks("in Variable")] "
        local factor = 10
        function f(a) return a * factor end
        f(1)"

    an_assigned_upvalue_is_loaded_once: [Exactly(1, "Load Bits64 [upvalue")] "
        local count = 0
        function f() count = count + 1 return count + count end
        f()"
}
