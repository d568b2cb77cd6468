// What a host of PUC Lua's build for C++ relies on, in any version: errors run destructors, and pcall catches exceptions.

#include <cstdio>
#include <stdexcept>

#include "lua.hpp"

namespace {

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("destroyed in %s\n", name); }
};

int fail(lua_State *L) {
    Noisy noisy{"fail"};
    return luaL_error(L, "failed");
}

int call(lua_State *L) {
    Noisy noisy{"call"};
    try {
        lua_call(L, lua_gettop(L) - 1, 0);
    } catch (const std::exception &exception) {
        std::printf("caught %s\n", exception.what());
        return 0;
    } catch (...) {
        std::puts("an error passes");
        throw;
    }
    return 0;
}

int throw_exception(lua_State *L) {
    Noisy noisy{"throw"};
    lua_pushliteral(L, "pushed");
    throw std::runtime_error("thrown");
}

const char *const SOURCES[] = {
    "print(pcall(call, call, fail))",
    "print((pcall(throw)))",
    "call(function() throw() end)",
    "print(coroutine.resume(coroutine.create(function() call(fail) end)))",
    "local n = 0 for i = 1, 6000 do if not pcall(i % 3000 == 0 and fail or math.abs, i) then n = n + 1 end end print(n)",
    "throw()",
};

}  // namespace

int main() {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_register(L, "fail", fail);
    lua_register(L, "call", call);
    lua_register(L, "throw", throw_exception);
    for (const char *source : SOURCES) {
        luaL_loadstring(L, source);
        std::printf("status %d\n", lua_pcall(L, 0, 0, 0));
        lua_settop(L, 0);
    }
    lua_close(L);
    std::puts("all ran");
}
