/* What makes a library one for C++: the table that the C API's `boundary/exceptions.rs` looks for. It calls the C++
   runtime through the Itanium ABI, so building it takes no C++ compiler. */

#include <stddef.h>

extern const void *const class_methods[] __asm__("_ZTVN10__cxxabiv117__class_type_infoE");
extern const void *const pointer_methods[] __asm__("_ZTVN10__cxxabiv119__pointer_type_infoE");

void *__cxa_allocate_exception(size_t size);
_Noreturn void __cxa_throw(void *object, void *type, void (*destroy)(void *));
void *__cxa_begin_catch(void *exception);
void __cxa_end_catch(void);

/* An object points past the first two words of its class's table. */
enum { FIRST_METHOD = 2 };

/* Hosts tell a Lua error from their own exceptions by its type, which is `lua_longjmp *`. A class's `type_info` has its
   methods and its name. A pointer's goes on with its qualifiers and the type that it points to. */
static const void *const error_class[] = {class_methods + FIRST_METHOD, "11lua_longjmp"};
static const void *error_type[] = {pointer_methods + FIRST_METHOD, "P11lua_longjmp", NULL, error_class};

static void throw_error(void) {
  void **pointer = __cxa_allocate_exception(sizeof *pointer);
  *pointer = pointer;
  __cxa_throw(pointer, error_type, NULL);
}

/* What `catch (...) {}` does. */
static void discard(void *exception) {
  __cxa_begin_catch(exception);
  __cxa_end_catch();
}

const struct {
  void (*throw_error)(void);
  void (*discard)(void *exception);
} liblua_cxx_runtime = {throw_error, discard};
