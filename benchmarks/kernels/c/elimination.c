/* The loops of ../elimination.lua. */

#include <stdio.h>

enum { SIZE = 200, ROUNDS = 60 };
static double rows[SIZE + 1][SIZE + 1];

int main(void) {
  double total = 0.0;
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 1; i <= SIZE; i++) {
      for (int j = 1; j <= SIZE; j++) rows[i][j] = 1.5 / (i + j + round);
      rows[i][i] += 2.25;
    }
    for (int k = 1; k < SIZE; k++) {
      for (int i = k + 1; i <= SIZE; i++) {
        double factor = rows[i][k] / rows[k][k];
        for (int j = k + 1; j <= SIZE; j++) rows[i][j] -= factor * rows[k][j];
      }
    }
    total += rows[SIZE][SIZE];
  }
  printf("%.6f\n", total);
}
