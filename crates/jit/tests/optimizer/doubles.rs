//! The two forms of a number, in Lua 5.1.

cases! {
    a_sum_is_guarded_to_fit: [Exactly(1, "GuardProduct(false)"), Lacks("Float")] "
        -- Lua 5.1
        function f(a, b) return a + b end
        f(1, 2)"

    a_product_is_guarded_against_negative_zero: [Has("GuardProduct(true)")] "
        -- Lua 5.1
        function f(a, b) return a * b end
        f(3, 2)"

    small_numbers_need_no_guard: [Lacks("GuardProduct")] "
        -- Lua 5.1
        function f(a, b) return a % 256 * 65536 + b % 100 end
        f(3, 2)"

    a_site_that_has_overflowed_uses_floats: [Has("FloatMultiply"), Lacks("GuardProduct")] "
        -- Lua 5.1
        function f(seed) return seed * 1103515245 % 2^31 end
        f(2^30)"

    halving_even_numbers_stays_on_integers: [Has("FloorDivide"), Lacks("Float")] "
        -- Lua 5.1
        function f(n) return (n - n % 2) / 2 end
        f(7)"

    a_floored_quotient_stays_on_integers: [Has("FloorDivide"), Lacks("Float")] "
        -- Lua 5.1
        function f(n) return math.floor(n / 10) end
        f(77)"

    a_neighbour_of_the_index_is_guarded_before_the_loop: [NotInLoop("GuardProduct")] "
        -- Lua 5.1
        function f(list) for i = 2, #list do list[i] = list[i - 1] end end
        f { 1, 2, 3, 4 }"

    mixed_forms_become_floats: [Has("NumberToFloat"), Lacks("branch")] "
        -- Lua 5.1
        function f(point) return point.x * 2 end
        f { x = 0 } f { x = 0.5 }"

    a_join_of_both_forms_is_a_float: [Has("Store Float64"), Lacks("FloatToBits")] "
        -- Lua 5.1
        function f(x) if x > 1 then x = 1 end return x end
        f(0.5) f(1.5)"
}
