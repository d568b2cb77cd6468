/* The build parameters of Gibbous's C API. They are those of PUC Lua on 64-bit Linux, and cannot be changed. */

#ifndef luaconf_h
#define luaconf_h

#include <float.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define LUA_API extern
#define LUALIB_API extern
#if defined GIBBOUS_LUA_5_5 && defined __cplusplus
#define LUAMOD_API extern "C"
#else
#define LUAMOD_API extern
#endif

/* Numbers */

#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG
#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE

#define LUA_INTEGER long long
#define LUA_UNSIGNED unsigned long long
#define LUAI_UACINT long long
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%lld"
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MAXUNSIGNED ULLONG_MAX

#define LUA_NUMBER double
#define LUAI_UACNUMBER double
#define LUA_NUMBER_FRMLEN ""

#ifdef GIBBOUS_LUA_5_5
#define LUA_NUMBER_FMT "%.15g"
#define LUA_NUMBER_FMT_N "%.17g"
#else
#define LUA_NUMBER_FMT "%.14g"
#define LUA_32BITS 0
#endif

#define LUA_KCONTEXT intptr_t

/* Stores a float with an integral value in *out, and is true, if it is in the range of integers. */
#define lua_numbertointeger(number, out) \
    ((number) >= -9223372036854775808.0 && (number) < 9223372036854775808.0 && (*(out) = (long long)(number), 1))

#define lua_integer2str(text, size, integer) snprintf((text), (size), LUA_INTEGER_FMT, (long long)(integer))
#define lua_number2str(text, size, number) snprintf((text), (size), LUA_NUMBER_FMT, (double)(number))
#define lua_str2number(text, end) strtod((text), (end))
#define l_mathop(name) name
#define l_floor(number) floor(number)
#define l_floatatt(name) DBL_##name
#define luai_likely(condition) (condition)
#define luai_unlikely(condition) (condition)

/* Sizes that are part of the binary interface */

#define LUAI_MAXSTACK 1000000
#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE 1024
#define LUAI_MAXALIGN double number; void *pointer; long long integer

/* The decimal point of the locale, for code that includes <locale.h> */

#define lua_getlocaledecpoint() (*localeconv()->decimal_point)

/* Where modules are looked for by default */

#ifdef GIBBOUS_LUA_5_5
#define LUA_VDIR "5.5"
#else
#define LUA_VDIR "5.4"
#endif
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/" LUA_VDIR "/"
#define LUA_CDIR LUA_ROOT "lib/lua/" LUA_VDIR "/"
#define GIBBOUS_SCRIPTS_IN(folder) folder "?.lua;" folder "?/init.lua"
#define LUA_PATH_DEFAULT \
    GIBBOUS_SCRIPTS_IN(LUA_LDIR) ";" GIBBOUS_SCRIPTS_IN(LUA_CDIR) ";" \
    GIBBOUS_SCRIPTS_IN("/usr/share/lua/" LUA_VDIR "/") ";" GIBBOUS_SCRIPTS_IN("./")
#ifdef __aarch64__
#define GIBBOUS_DEBIAN_CDIR "/usr/lib/aarch64-linux-gnu/lua/" LUA_VDIR "/"
#else
#define GIBBOUS_DEBIAN_CDIR "/usr/lib/x86_64-linux-gnu/lua/" LUA_VDIR "/"
#endif
#define LUA_CPATH_DEFAULT \
    LUA_CDIR "?.so;" GIBBOUS_DEBIAN_CDIR "?.so;/usr/lib/lua/" LUA_VDIR "/?.so;" LUA_CDIR "loadall.so;./?.so"

/* The characters of package.config */

#define LUA_DIRSEP "/"
#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"
#define LUA_IGMARK "-"

/* Older names, which Lua 5.4 has only on request */

#if defined LUA_COMPAT_5_3 && !defined GIBBOUS_LUA_5_5
#define LUA_COMPAT_APIINTCASTS
#endif

#if defined LUA_COMPAT_5_3 || defined GIBBOUS_LUA_5_5
#define lua_strlen lua_rawlen
#define lua_objlen lua_rawlen
#define lua_equal(L, left, right) lua_compare((L), (left), (right), LUA_OPEQ)
#define lua_lessthan(L, left, right) lua_compare((L), (left), (right), LUA_OPLT)
#endif

#endif
