//! Fields, elements and metatables.

cases! {
    fields_of_one_table_share_a_shape_guard: [Exactly(1, "; Shape"), Has("Equal {x y}")] "
        function f(p) return p.x + p.y end
        f({ x = 1, y = 2 })"

    a_field_is_loaded_once: [Exactly(1, "Load Float64")] "
        function f(p) return p.x * p.x end
        f({ x = 1.5 })"

    a_stored_field_is_not_loaded: [Lacks("= Load Bits64 [v2] in Field"), Exactly(0, "Equal Integer in Field")] "
        function f(p, a) p.x = a return p.x + 1 end
        f({ x = 1 }, 2)"

    a_store_under_another_name_forgets_nothing: [Exactly(1, "Equal Integer in Field x")] "
        function f(p, q) local a = p.x q.y = 0 return a + p.x end
        f({ x = 1 }, { y = 2 })"

    a_store_under_the_same_name_may_alias: [Exactly(2, "Equal Integer in Field x")] "
        function f(p, q) local a = p.x q.x = 0 return a + p.x end
        f({ x = 1 }, { x = 2 })"

    a_call_forgets_what_was_loaded: [Exactly(2, "Equal Integer in Field x")] "
        function f(p) local a = p.x os.time() return a + p.x end
        f({ x = 1 })"

    a_known_tag_is_not_stored_again: [Lacks("Store Bits8 [v1"), Lacks("Barrier")] "
        function f(p) p.n = p.n + 1 end
        f({ n = 1 })"

    storing_an_object_needs_a_barrier: [Has("Barrier")] "
        function f(p, q) p.next = q end
        f({ next = false }, {})"

    shapes_with_the_same_slot_share_a_load: [Exactly(1, "Equal Integer in Field x"), Has("{x y}"), Has("{x z}")] "
        function f(p) return p.x end
        f({ x = 1, y = 2 }) f({ x = 1, z = 2 })"

    many_shapes_are_searched: [Has("FindField"), Lacks("; Shape")] "
        function f(p) return p.x end
        f({ x = 1, ['k' .. _ % 2] = 1 }) f(load('return { x = 1, k' .. _ % 9 .. ' = 2 }')())"

    a_new_field_changes_the_shape: [Has(", {x y} in Shape"), Lacks("SetField")] "
        function f(p) p.y = 2 end
        f({ x = 1 })"

    a_global_function_is_a_constant: [Has("SquareRoot"), Lacks("globals")] "
        function f(x) return math.sqrt(x) end
        f(2.0)"

    an_inherited_method_is_a_constant: [Has("; Metatable"), Lacks("Call"), Lacks("Field area")] "
        local Square = {}
        Square.__index = Square
        function Square:area() return self.side * self.side end
        function f(s) return s:area() + 1 end
        f(setmetatable({ side = 2 }, Square))"

    an_index_function_is_inlined: [Has("], 7 in Stack"), Lacks("Call")] "
        local defaults = { __index = function() return 7 end }
        function f(t) return t.missing end
        f(setmetatable({}, defaults))"

    an_element_needs_one_bounds_check: [Exactly(1, "; Bounds"), Exactly(1, "Equal Integer in ElementTag")] "
        function f(t, i) return t[i] + t[i] end
        f({ 1, 2, 3 }, 2)"

    a_store_next_to_an_element_keeps_it: [Exactly(1, "Equal Integer in ElementTag")] "
        function f(t, i) local a = t[i] t[i + 1] = 0 return a + t[i] end
        f({ 1, 2, 3 }, 1)"

    an_append_is_inline: [Has("in Growth"), Has("cold")] "
        local list = {}
        function f(t, v) t[#t + 1] = v end
        f(list, 1)"

    the_length_of_a_dense_list_is_a_load: [Has("Measure"), Lacks("Border")] "
        function f(t) return #t end
        f({ 1, 2, 3 })"

    a_dictionary_is_searched_inline: [Has("FindEntry"), Lacks("RawGet")] "
        local key = {}
        function f(t, k) return t[k] end
        f({ [key] = 1 }, key)"

    objects_share_a_metatable_that_only_names_their_class: [Exactly(1, "Allocate")] "
        Class = {}
        function f(x) return setmetatable({ x = x }, { __index = Class }) end
        f(1)"

    a_nil_field_with_nothing_to_inherit_needs_no_branch: [Lacks("branch")] "
        function f(node) return node.next end
        local last = { next = nil }
        f(last) f({ next = last })"
}
