// The whole API for C++. Each header gives its own names C linkage.

#include "lauxlib.h"
#include "lualib.h"
