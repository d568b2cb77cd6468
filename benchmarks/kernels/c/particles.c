/* The loops of ../particles.lua. */

#include <stdio.h>

enum { COUNT = 2000, STEPS = 40000 };
static double x[COUNT + 1], v[COUNT + 1];

static void advance(double dt) {
  for (int i = 1; i <= COUNT; i++) {
    double speed = v[i] - 9.8 * dt, place = x[i] + speed * dt;
    x[i] = place < 0.0 ? -place : place;
    v[i] = place < 0.0 ? -speed : speed;
  }
}

int main(void) {
  for (int i = 1; i <= COUNT; i++) {
    x[i] = i * 0.01 + 0.005;
    v[i] = (i % 17) * 0.25 + 0.125;
  }
  for (int step = 0; step < STEPS; step++) advance(0.001);
  double total = 0.0;
  for (int i = 1; i <= COUNT; i++) total += x[i];
  printf("%.6f\n", total);
}
