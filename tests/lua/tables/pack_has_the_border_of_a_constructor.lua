-- A packed list whose last value is not nil has that value's position for its length.
assert(#table.pack(nil, 2) == 2 and #table.pack(1, nil, 3) == 3)
assert(select("#", table.unpack(table.pack(nil, nil, 3))) == 3)
