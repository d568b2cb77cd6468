/* The C side of the FFI's benchmarks. Each function does little, so that the call is what is measured. */

#include <stdint.h>

typedef struct { double x, y; } vector;
/* cppcheck-suppress unusedStructMember ; Lua reads the id. */
typedef struct { int32_t id; float weight; } item;
typedef struct { double low[2], high[2]; } box;

int32_t mix(int32_t a, int32_t b) { return (a * 31 + b) & 0xffff; }
double blend(double a, double b, double share) { return a + (b - a) * share; }
uint8_t byte_at(const char *text, int32_t index) { return (uint8_t)text[index]; }

vector vector_add(vector a, vector b) { return (vector){a.x + b.x, a.y + b.y}; }
item item_heavier(item a, item b) { return a.weight > b.weight ? a : b; }
double box_area(box b) { return (b.high[0] - b.low[0]) * (b.high[1] - b.low[1]); }

double integrate(double (*f)(double), double from, double to, int32_t steps) {
  double sum = 0, width = (to - from) / steps;
  for (int32_t i = 0; i < steps; i++) sum += f(from + (i + 0.5) * width);
  return sum * width;
}

int32_t fold(int32_t (*f)(int32_t, int32_t), int32_t count) {
  int32_t result = 0;
  for (int32_t i = 0; i < count; i++) result = f(result, i);
  return result;
}
