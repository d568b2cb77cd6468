//! Loops that run as vectors, loops that must not, and the addresses of elements.

cases! {
    a_stencil_runs_as_vectors: [Has("Vectors"), Exactly(2, ": Load(Access"), Exactly(1, "Subtract 0, v"), Has("+ 8 * v")] "
        function f(from, to, n) for i = 2, n do to[i] = from[i - 1] + from[i + 1] end end
        local from, to = { 0.5, 1.5, 2.5, 3.5, 4.5 }, { 0.5, 0.5, 0.5, 0.5 }
        f(from, to, 4)"

    integers_are_summed_by_lanes: [Has("ByLanes { op: Add"), Has("Select")] "
        function f(list, n) local sum = 0 for i = 1, n do if list[i] > 2 then sum = sum + list[i] end end return sum end
        f({ 1, 2, 3, 4, 1, 5 }, 6)"

    floats_are_summed_in_order: [Has("InOrder { op: FloatAdd")] "
        function f(list, n) local sum = 0.0 for i = 1, n do sum = sum + list[i] * 2 end return sum end
        f({ 0.5, 1.5, 2.5 }, 3)"

    an_iteration_that_needs_the_last_runs_alone: [Lacks("Vectors")] "
        function f(list, n) for i = 2, n do list[i] = list[i] + list[i - 1] end end
        f({ 1, 2, 3, 4 }, 4)"

    an_element_that_was_read_before_the_loop_is_not_carried: [Has("Vectors")] "
        function f(row, k, n) local factor = 1 / row[k] for j = k + 1, n do row[j] = row[j] * factor end end
        f({ 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5 }, 1, 7)"

    a_new_list_is_filled_as_vectors: [Has("appends to")] "
        function f(from, n) local to = {} for i = 1, n do to[i] = from[i] * 2 end return to end
        f({ 0.5, 1.5, 2.5, 3.5, 4.5, 5.5 }, 6)"

    rows_stay_while_numbers_are_stored: [Has("Vectors")] "
        function f(a, b, i, n) for j = 1, n do b[i][j] = a[i][j] + b[i][j] end end
        f({ { 0.5, 1.5, 2.5 } }, { { 0.5, 1.5, 2.5 } }, 1, 3)"

    a_store_to_a_row_under_a_condition_runs_as_vectors: [Has("Vectors")] "
        function f(rows, limits, i, n)
          local row = rows[i]
          for j = 1, n do if limits[j] < row[j] then row[j] = limits[j] end end
        end
        f({ { 9, 1, 9, 1 } }, { 5, 5, 5, 5 }, 1, 4) f({ { 9, 1, 9, 1 } }, { 5, 5, 5, 5 }, 1, 4)"

    the_sums_of_a_filter_are_found_ahead: [Has("LookAhead")] "
        function f(from, taps, to, n, m)
          for i = 1, n do local sum = 0.0 for k = 1, m do sum = sum + from[i + k] * taps[k] end to[i] = sum end
        end
        f({ 0.5, 1.5, 2.5, 3.5, 4.5, 5.5 }, { 0.25, 0.5, 0.25 }, { 0.5, 0.5, 0.5 }, 3, 3)"

    a_running_total_is_not_split: [Lacks("Vectors")] "
        function f(list, n) local sum = 0 for i = 1, n do sum = sum + i list[i] = sum end end
        f({ 1, 2, 3, 4 }, 4)"
}
