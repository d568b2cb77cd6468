/* The loops of ../statistics.lua. */

#include <stdio.h>

enum { COUNT = 5000, ROUNDS = 20000 };
static long values[COUNT + 1];

int main(void) {
  for (long i = 1; i <= COUNT; i++) values[i] = i * 7919 % 10007;
  long checksum = 0;
  for (long round = 1; round <= ROUNDS; round++) {
    long sum = 0, least = values[1], most = values[1], above = 0, threshold = round % 10007;
    for (int i = 1; i <= COUNT; i++) {
      long value = values[i];
      sum += value;
      if (value < least) least = value;
      if (value > most) most = value;
      if (value > threshold) above++;
    }
    checksum = (checksum + sum + least + most + above) % 1000003;
  }
  printf("%ld\n", checksum);
}
