/* The loops of ../all_pairs.lua. */

#include <stdio.h>

enum { NODES = 200, ROUNDS = 15 };
static long distances[NODES + 1][NODES + 1];

int main(void) {
  long total = 0;
  for (long round = 1; round <= ROUNDS; round++) {
    for (long i = 1; i <= NODES; i++) {
      for (long j = 1; j <= NODES; j++) distances[i][j] = (i * 131 + j * 71 + round * i * j) % 997 + 1;
    }
    for (int k = 1; k <= NODES; k++) {
      for (int i = 1; i <= NODES; i++) {
        long first = distances[i][k];
        for (int j = 1; j <= NODES; j++) {
          long length = first + distances[k][j];
          if (length < distances[i][j]) distances[i][j] = length;
        }
      }
    }
    total += distances[3][NODES];
  }
  printf("%ld\n", total);
}
