local environment = assert(require("luasql.sqlite3").sqlite3())
local database = assert(environment:connect ":memory:")

assert(database:execute "create table words (id integer, word text, weight real)")
for i = 1, 2000 do
  assert(database:execute(("insert into words values (%d, '%s', %f)"):format(i, database:escape("it's " .. i), i / 8)))
end
local cursor, total = assert(database:execute "select * from words where id % 3 = 0"), 0
for row in function() return cursor:fetch({}, "a") end do total = total + row.id + #row.word + row.weight end
print(total, database:execute "select nothing from nowhere")
print(pcall(cursor.fetch, cursor))
print(database:close(), environment:close())
