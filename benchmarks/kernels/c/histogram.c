/* The loops of ../histogram.lua. */

#include <stdio.h>

enum { COUNT = 4000, BINS = 1000, ROUNDS = 20000 };
static long values[COUNT + 1], bins[BINS + 1];

int main(void) {
  for (long i = 1; i <= COUNT; i++) values[i] = i * 7919 % BINS + 1;
  long checksum = 0;
  for (int round = 1; round <= ROUNDS; round++) {
    for (int bin = 1; bin <= BINS; bin++) bins[bin] = 0;
    for (int i = 1; i <= COUNT; i++) bins[values[i]]++;
    for (int bin = 2; bin <= BINS; bin++) bins[bin] += bins[bin - 1];
    checksum += bins[round % BINS + 1];
  }
  printf("%ld\n", checksum);
}
