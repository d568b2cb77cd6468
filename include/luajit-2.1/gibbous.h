/* What Gibbous adds to Lua's C API is the same in every dialect. */

#include "lua.h"
#include "../gibbous.h"
