// Exceptions through every kind of call into Lua. What it prints is compared with what it prints on Debian's library.
// With the argument `c++`, it is linked with the library in which errors are exceptions and pcall catches them.

#include <pthread.h>

#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>

#include "lua.hpp"

namespace {

int alive;
bool has_panicked;

struct Counted {
    Counted() { alive++; }
    Counted(const Counted &) { alive++; }
    ~Counted() { alive--; }
};

struct Failure : std::runtime_error, Counted {
    using std::runtime_error::runtime_error;
};

int throws(lua_State *L) {
    Counted local;
    lua_pushliteral(L, "pushed");
    throw Failure("thrown");
}

int fails(lua_State *L) {
    Counted local;
    return luaL_error(L, "failed");
}

int yields(lua_State *L) {
    Counted local;
    return lua_yield(L, lua_gettop(L));
}

// Its destructor uses the state while an error is on its way.
int calls(lua_State *L) {
    struct Tidy : Counted {
        lua_State *state;
        explicit Tidy(lua_State *own) : state(own) {}
        ~Tidy() { lua_pushnil(state), lua_setglobal(state, "scratch"); }
    } local(L);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

// What binding libraries do: turn their own exceptions into errors, and let Lua's pass.
int translates(lua_State *L) {
    try {
        return calls(L);
    } catch (const Failure &failure) {
        lua_pushfstring(L, "translated %s", failure.what());
    } catch (...) {
        std::printf("passing %s\n", lua_tostring(L, -1));
        throw;
    }
    return lua_error(L);
}

int hooks(lua_State *L) {
    lua_sethook(L, [](lua_State *thread, lua_Debug *) { lua_sethook(thread, nullptr, 0, 0), throws(thread); },
                LUA_MASKCOUNT, 100);
    return 0;
}

int reads(lua_State *L) {
    lua_load(L, [](lua_State *thread, void *, size_t *) -> const char * { return throws(thread), nullptr; }, nullptr,
             "=reader", nullptr);
    return 0;
}

int exits(lua_State *) {
    pthread_exit(&alive);
}

int panics(lua_State *L) {
    has_panicked = true;
    throw Failure(lua_tostring(L, -1));
}

lua_State *new_state() {
    const luaL_Reg functions[] = {{"throws", throws}, {"fails", fails}, {"yields", yields}, {"calls", calls},
                                  {"translates", translates}, {"hooks", hooks}, {"reads", reads}, {"exits", exits}, {}};
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_atpanic(L, panics);
    lua_pushglobaltable(L);
    luaL_setfuncs(L, functions, 0);
    lua_pop(L, 1);
    return L;
}

// Runs a script, and then checks that the state still works.
void run(const char *source, bool is_protected) {
    lua_State *L = new_state();
    std::printf("%s\n", source);
    has_panicked = false;
    lua_pushliteral(L, "the host's own");
    try {
        luaL_loadbuffer(L, source, std::strlen(source), "=script");
        if (!is_protected) {
            lua_call(L, 0, 0);
        } else if (int status = lua_pcall(L, 0, 0, 0)) {
            std::printf("status %d: %s\n", status, lua_tostring(L, -1));
        }
    } catch (const Failure &failure) {
        std::printf("caught %s\n", failure.what());
        if (has_panicked) std::printf("%d left: %s\n", lua_gettop(L), lua_tostring(L, -1));
    }
    lua_settop(L, 0);
    luaL_dostring(L, "local sum = 0 for i = 1, 5000 do sum = sum + #{i} end return sum .. ' ' .. tostring(pcall(error))");
    std::printf("then %s, %d alive, %d uncaught\n", lua_tostring(L, -1), alive, std::uncaught_exceptions());
    lua_close(L);
}

const char *const THROWING[] = {
    "throws()",
    "calls(calls, function() throws() end)",
    "for i = 1, 9000 do (i == 9000 and throws or type)(i) end",
    "local function f(n) if n == 9000 then throws() end return n end for i = 1, 9000 do f(i) end",
    "table.sort({3, 2, 1}, function() throws() end)",
    "string.gsub('abc', '.', throws)",
    "return setmetatable({}, {__index = throws}).x",
    "for _ in throws do end",
    "hooks() while true do end",
    "reads()",
    "print(pcall(throws))",
    "print(xpcall(throws, string.upper))",
    "print(load(throws))",
    "print(pcall(translates, calls, throws))",
    "setmetatable({}, {__gc = throws}) collectgarbage()",
    "local _ <close> = setmetatable({}, {__close = throws})",
};

// Outside a protected call these reach the panic function.
const char *const FAILING[] = {"error('plain', 0)", "table.sort({1, 2}, function() local _ = #5 end)",
                               "for i = 1, 9000 do local _ = 1 + (i < 9000 and i) end"};

// The panic function's exception passes through these C++ functions.
const char *const PANICKING[] = {"fails()", "calls(calls, function() error('inner', 0) end)", "translates(calls, fails)",
                                 "for i = 1, 9000 do (i == 9000 and fails or type)(i) end"};

// Only the library for C++ runs the destructors of these.
const char *const UNWINDING[] = {
    "fails()",
    "print(pcall(calls, calls, fails))",
    "print(xpcall(calls, function(message) return message .. debug.getinfo(2, 'l').currentline end, error, 'x'))",
    "print(pcall(translates, function() local _ <close> = nil + 1 end))",
    "for i = 1, 9000 do assert(not pcall(calls, i % 2 == 0 and fails or error)) end",
    "local step = coroutine.wrap(function() return yields(1, 2) end) print(step()) print(step(3))",
    "print(coroutine.resume(coroutine.create(calls), fails))",
    "local function deep() calls(deep) end print(pcall(deep))",
};

// A thread that exits is unwound too.
void exit_thread() {
    pthread_t thread;
    void *result = nullptr;
    lua_State *L = new_state();
    auto work = [](void *state) -> void * {
        Counted local;
        return luaL_dostring(static_cast<lua_State *>(state), "pcall(calls, exits)") ? state : nullptr;
    };
    pthread_create(&thread, nullptr, work, L);
    pthread_join(thread, &result);
    std::printf("thread exited %d, %d alive\n", result == &alive, alive);
    lua_close(L);
}

}  // namespace

int main(int count, char **arguments) {
    bool is_cxx = count > 1 && std::string(arguments[1]) == "c++";
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    for (bool is_protected : {false, true}) {
        for (const char *source : THROWING) run(source, is_protected);
        for (const char *source : FAILING) run(source, is_protected);
    }
    for (const char *source : PANICKING) run(source, false);
    if (is_cxx) {
        for (const char *source : UNWINDING) run(source, true);
    } else {
        run("coroutine.wrap(function() coroutine.resume(coroutine.create(throws)) end)()", true);
        exit_thread();
    }
    std::puts("all ran");
}
