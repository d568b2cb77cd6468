// C++ functions for `throwing.lua` to call through the FFI. They count the destructors that run.

#include <stdexcept>

namespace {

int destroyed;

struct Counted {
    void (*farewell)();
    ~Counted() {
        destroyed++;
        if (farewell) farewell();
    }
};

}  // namespace

extern "C" {

int take_destroyed() {
    int count = destroyed;
    destroyed = 0;
    return count;
}

// The last two arguments are in memory.
long sum_unless_negative(long a, long b, long c, long d, long e, long f, long g, long h) {
    Counted counted{nullptr};
    if (h < 0) throw std::runtime_error("negative");
    return a + b + c + d + e + f + g + h;
}

int call_back(int (*callback)(int), int argument, void (*farewell)()) {
    Counted counted{farewell};
    return callback(argument);
}

int call_back_with_many(int (*callback)(int, int, int, int, int, int, int), int last) {
    Counted counted{nullptr};
    return callback(1, 2, 3, 4, 5, 6, last);
}

// Gives -1 for an exception of C++'s, and -2 for any other.
int call_back_and_catch(int (*callback)(int), int argument) {
    try {
        return call_back(callback, argument, nullptr);
    } catch (const std::runtime_error &) {
        return -1;
    } catch (...) {
        return -2;
    }
}
}
