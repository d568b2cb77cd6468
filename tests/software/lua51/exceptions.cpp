// A host that mixes Lua's errors with its own exceptions, as LuaJIT allows. It prints what happens.

#include <cstdio>
#include <stdexcept>

#include "lua.hpp"

namespace {

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("destroyed in %s\n", name); }
};

int check(lua_State *L) {
    Noisy noisy{"check"};
    return static_cast<int>(luaL_checkinteger(L, 1));
}

int call(lua_State *L) {
    Noisy noisy{"call"};
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

int throw_exception(lua_State *) {
    Noisy noisy{"throw"};
    throw std::runtime_error("its own words");
}

// A handler for a type lets a Lua error pass, and one for anything can pass it on or end it.
int intercept(lua_State *L) {
    bool ends = lua_toboolean(L, 1);
    try {
        lua_call(L, 0, 0);
    } catch (const std::exception &) {
        std::puts("took it for an exception");
    } catch (...) {
        std::printf("saw %s\n", lua_tostring(L, -1));
        if (!ends) throw;
    }
    return 0;
}

int translate(lua_State *L, lua_CFunction function) {
    try {
        return function(L);
    } catch (const std::exception &exception) {
        lua_pushstring(L, exception.what());
    }
    return lua_error(L);
}

void run(lua_State *L, const char *source) {
    int status = luaL_loadbuffer(L, source, __builtin_strlen(source), "=host");
    if (status == 0) status = lua_pcall(L, 0, 0, 0);
    std::printf("status %d %s\n", status, status == 0 ? "" : lua_tostring(L, -1));
    lua_settop(L, 0);
}

lua_State *host_state;

// Scripts call it through the FFI.
void check_through_ffi() {
    Noisy noisy{"a function of the FFI"};
    luaL_error(host_state, "refused");
}

}  // namespace

int main() {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "check", check);
    lua_register(L, "call", call);
    lua_register(L, "throw", throw_exception);
    lua_register(L, "intercept", intercept);
    run(L, "call(call, check, {})");
    run(L, "print(pcall(call, throw)) call(throw)");
    run(L, "print(coroutine.resume(coroutine.create(call), throw))");
    run(L, "table.sort({1, 2}, throw)");
    run(L, "print(pcall(intercept, false, function() error('passed on', 0) end))");
    run(L, "local n = 0 for i = 1, 5000 do if not pcall(i % 2500 == 0 and throw or math.abs, i) then n = n + 1 end end print(n)");
    host_state = L;
    lua_pushlightuserdata(L, reinterpret_cast<void *>(check_through_ffi));
    lua_setglobal(L, "address");
    run(L, "print((pcall(require('ffi').cast('void (*)(void)', address))))");
    lua_getglobal(L, "throw");
    try {
        lua_call(L, 0, 0);
    } catch (const std::exception &exception) {
        std::printf("the host caught %s\n", exception.what());
    }
    lua_close(L);

    L = luaL_newstate();
    lua_pushlightuserdata(L, reinterpret_cast<void *>(translate));
    luaJIT_setmode(L, -1, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON);
    lua_register(L, "throw", throw_exception);
    run(L, "throw()");
    lua_close(L);
    std::puts("all ran");
}
