/* The loops of ../heat.lua. */

#include <stdio.h>

enum { SIZE = 150, STEPS = 5000 };
static double grids[2][SIZE + 1][SIZE + 1];

int main(void) {
  for (int x = 1; x <= SIZE; x++) grids[0][1][x] = grids[1][1][x] = 100.5;
  for (int step = 0; step < STEPS; step++) {
    for (int y = 2; y < SIZE; y++) {
      const double *above = grids[step % 2][y - 1], *row = grids[step % 2][y], *below = grids[step % 2][y + 1];
      double *out = grids[1 - step % 2][y];
      for (int x = 2; x < SIZE; x++) out[x] = 0.25 * (above[x] + below[x] + row[x - 1] + row[x + 1]);
    }
  }
  printf("%.6f\n", grids[STEPS % 2][20][75]);
}
