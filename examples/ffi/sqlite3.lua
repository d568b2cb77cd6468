-- Fills an SQLite database, and queries it with an SQL function that is written in Lua.
local ffi = require "ffi"

ffi.cdef [[
typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;
typedef struct sqlite3_context sqlite3_context;
typedef struct sqlite3_value sqlite3_value;
typedef void (*sql_function)(sqlite3_context *, int count, sqlite3_value **);
enum { SQLITE_OK, SQLITE_UTF8, SQLITE_DONE = 101 };

int sqlite3_open(const char *path, sqlite3 **);
int sqlite3_close_v2(sqlite3 *);
const char *sqlite3_errmsg(sqlite3 *);
int sqlite3_exec(sqlite3 *, const char *sql, int (*row)(void *, int count, char **values, char **names), void *, char **);
int sqlite3_prepare_v2(sqlite3 *, const char *sql, int length, sqlite3_stmt **, const char **rest);
int sqlite3_bind_int64(sqlite3_stmt *, int position, int64_t);
int sqlite3_step(sqlite3_stmt *);
int sqlite3_reset(sqlite3_stmt *);
int sqlite3_finalize(sqlite3_stmt *);
int sqlite3_create_function(sqlite3 *, const char *name, int count, int encoding, void *, sql_function, void *, void *);
int64_t sqlite3_value_int64(sqlite3_value *);
void sqlite3_result_int64(sqlite3_context *, int64_t);
]]
local sqlite = ffi.load "libsqlite3.so.0"

---@class CData

---@class Database: CData
local Database = {}
ffi.metatype("sqlite3", { __index = Database })

---@param path string
---@return Database
local function open(path)
  local handle = ffi.new "sqlite3 *[1]"
  local status = sqlite.sqlite3_open(path, handle)
  local database = ffi.gc(handle[0], sqlite.sqlite3_close_v2)
  database:check(status)
  return database
end

---@param status integer
function Database:check(status)
  if status ~= sqlite.SQLITE_OK and status ~= sqlite.SQLITE_DONE then error(ffi.string(sqlite.sqlite3_errmsg(self)), 0) end
end

---@param count integer
---@param values CData A char **
---@param names CData A char **
---@return integer
local function print_row(_, count, values, names)
  for i = 0, count - 1 do print(ffi.string(names[i]), values[i] == nil and "NULL" or ffi.string(values[i])) end
  return 0
end

---@param sql string
function Database:run(sql) self:check(sqlite.sqlite3_exec(self, sql, print_row, nil, nil)) end

---@param sql string
---@return CData statement
function Database:prepare(sql)
  local handle = ffi.new "sqlite3_stmt *[1]"
  self:check(sqlite.sqlite3_prepare_v2(self, sql, #sql, handle, nil))
  return ffi.gc(handle[0], sqlite.sqlite3_finalize)
end

---@param name string
---@param f fun(n: integer): integer
function Database:define(name, f)
  local function call(context, _, values) sqlite.sqlite3_result_int64(context, f(sqlite.sqlite3_value_int64(values[0]))) end
  self:check(sqlite.sqlite3_create_function(self, name, 1, sqlite.SQLITE_UTF8, nil, call, nil, nil))
end

local database = open ":memory:"
database:run "CREATE TABLE cubes (n INTEGER)"
local insert = database:prepare "INSERT INTO cubes VALUES (?)"
for i = 1, 5000 do
  database:check(sqlite.sqlite3_bind_int64(insert, 1, i * i * i))
  database:check(sqlite.sqlite3_step(insert))
  database:check(sqlite.sqlite3_reset(insert))
end

database:define("digits", function(n) return #tostring(n) end)
database:run "SELECT sum(n) AS total, max(digits(n)) AS longest, NULL AS missing FROM cubes"
print(pcall(database.run, database, "SELECT * FROM squares"))
