/* The loops of ../products.lua. */

#include <stdio.h>

enum { SIZE = 120, ROUNDS = 40 };
static double a[SIZE + 1][SIZE + 1], b[SIZE + 1][SIZE + 1], c[SIZE + 1][SIZE + 1];

int main(void) {
  for (int i = 1; i <= SIZE; i++) {
    for (int j = 1; j <= SIZE; j++) {
      a[i][j] = (i - j + 0.5) / SIZE;
      b[i][j] = (i + j + 0.5) / SIZE;
    }
  }
  double total = 0.0;
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 1; i <= SIZE; i++) {
      for (int j = 1; j <= SIZE; j++) {
        double sum = 0;
        for (int k = 1; k <= SIZE; k++) sum += a[i][k] * b[k][j];
        c[i][j] = sum;
      }
    }
    total += c[round][round];
  }
  printf("%.6f\n", total);
}
