//! Peeling, hoisting and bounds checks.

cases! {
    a_counting_loop_has_no_guard: [NotInLoop("Guard"), InLoop("Poll")] "
        function f(n) local sum = 0 for i = 1, n do sum = sum + i end return sum end
        f(4)"

    peeling_settles_a_tag_that_changes_once: [InLoop("FloatAdd"), NotInLoop("IntegerToFloat")] "
        function f(n, x) local sum = 0 for _ = 1, n do sum = sum + x end return sum end
        f(4, 0.5)"

    a_list_that_counts_from_zero_needs_no_check: [NotInLoop("Guard Below"), NotInLoop("in Entry")] "
        function f(t, n) local sum = 0 for i = 0, n - 1 do sum = sum + t[i] end return sum end
        f({ [0] = 1, 2, 3, 4 }, 4)"

    a_field_is_loaded_before_a_small_loop: [NotInLoop("in Field"), NotInLoop("in Shape")] "
        function f(p, n) local sum = 0 for _ = 1, n do sum = sum + p.x end return sum end
        f({ x = 1 }, 4)"

    a_field_is_hoisted_from_an_outer_loop: [NotInLoop("in Field"), NotInLoop("in Shape")] "
        function f(p, n)
          local sum = 0
          for _ = 1, n do
            sum = sum + p.x
            for j = 1, n do sum = sum ~ j end
          end
          return sum
        end
        f({ x = 1 }, 4)"

    a_field_is_hoisted_from_a_while_loop: [NotInLoop("in Field")] "
        function f(p)
          local i = 0
          while i < p.limit do
            for j = 1, 2 do i = i + j end
          end
          return i
        end
        f({ limit = 9 })"

    a_computation_is_hoisted_through_two_loops: [NotInLoop("Multiply")] "
        function f(a, b, n)
          local sum = 0
          for _ = 1, n do
            for _ = 1, 2 do sum = sum + a * b end
          end
          return sum
        end
        f(2, 3, 4)"

    a_field_that_the_loop_writes_stays: [InLoop("Equal Integer in Field x"), NotInLoop("in Shape")] "
        function f(p, q, n)
          local sum = 0
          for _ = 1, n do
            sum = sum + p.x
            q.x = sum
            for j = 1, n do sum = sum ~ j end
          end
          return sum
        end
        f({ x = 1 }, { x = 1 }, 4)"

    a_load_stays_behind_the_test_that_makes_it_safe: [InLoop("in Field x"), InLoop("in Shape")] "
        function f(p, n)
          local sum = 0
          for _ = 1, n do
            if not p then break end
            sum = sum + p.x
            for j = 1, n do sum = sum ~ j end
          end
          return sum
        end
        f({ x = 1 }, 4) f(nil, 4)"

    a_load_on_one_branch_stays: [InLoop("in Field x")] "
        function f(p, n)
          local sum = 0
          for i = 1, n do
            if i % 2 == 0 then sum = sum + p.x end
            for j = 1, n do sum = sum ~ j end
          end
          return sum
        end
        f({ x = 1 }, 4)"

    nothing_is_hoisted_past_a_call: [InLoop("in Field x"), InLoop("Call")] "
        function f(p, n) local sum = 0 for _ = 1, n do sum = sum + p.x os.time() end return sum end
        f({ x = 1 }, 4)"

    a_loop_over_a_list_needs_no_bounds_check: [NotInLoop("; Bounds"), Exactly(1, "Guard(Below)")] "
        function f(t) local sum = 0 for i = 1, #t do sum = sum + t[i] end return sum end
        f({ 1, 2, 3, 4 })"

    nor_does_one_that_counts_down: [NotInLoop("; Bounds"), Exactly(1, "Guard(Below)")] "
        function f(t) local sum = 0 for i = #t, 1, -1 do sum = sum + t[i] end return sum end
        f({ 1, 2, 3, 4 })"

    nor_does_one_over_a_string: [NotInLoop("; Bounds"), Exactly(1, "Guard(Below)")] "
        function f(s) local sum = 0 for i = 1, #s do sum = sum + s:byte(i) end return sum end
        f('abcd')"

    the_ends_of_an_induction_range_are_checked_first: [NotInLoop("; Bounds"), Has("Guard(AboveOrEqual)")] "
        function f(t, from, to, k) local sum = 0 for i = from, to do sum = sum + t[i + k] end return sum end
        f({ 1, 2, 3, 4, 5 }, 1, 4, 1)"

    an_unknown_step_has_both_ends_checked: [NotInLoop("; Bounds")] "
        function f(t, n, step) for i = 1, n, step do t[i] = 0 end end
        f({ 1, 2, 3, 4, 5, 6 }, 6, 2)"

    an_outer_loop_loses_its_bounds_checks: [NotInLoop("; Bounds")] "
        function f(t, n)
          local sum = 0
          for i = 1, n do
            sum = sum + t[i]
            for j = 1, n do sum = sum ~ j end
          end
          return sum
        end
        f({ 1, 2, 3, 4 }, 4)"

    appending_to_one_list_keeps_another_in_bounds: [NotInLoop("; Bounds"), InLoop("in Growth")] "
        function f(from, to, n) for i = 1, n do to[i] = from[i] end end
        f({ 1, 2, 3, 4 }, {}, 4)"

    removing_from_a_list_keeps_the_checks: [InLoop("Guard(Below)")] "
        function f(t, stack, n) local sum = 0 for i = 1, n do sum = sum + t[i] table.remove(stack) end return sum end
        f({ 1, 2, 3, 4 }, { 1, 2, 3, 4 }, 4)"

    a_key_that_is_not_the_index_keeps_its_check: [InLoop("; Bounds")] "
        function f(t, n) local sum = 0 for i = 1, n do sum = sum + t[i * i] end return sum end
        f({ 1, 2, 3, 4 }, 2)"

    ipairs_needs_no_call: [Lacks("Call"), InLoop("in Element")] "
        function f(t) local sum = 0 for _, v in ipairs(t) do sum = sum + v end return sum end
        f({ 1, 2, 3, 4 })"

    pairs_keeps_its_position: [Lacks("Call"), Lacks("PositionAfter")] "
        function f(t) local sum = 0 for _, v in pairs(t) do sum = sum + v end return sum end
        f({ 1, 2, 3, 4 })"
}
