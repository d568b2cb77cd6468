/* The loops of ../knapsack.lua. */

#include <stdio.h>

enum { CAPACITY = 10000, ITEMS = 12000 };
static long best[CAPACITY + 1];

int main(void) {
  for (long item = 1; item <= ITEMS; item++) {
    long weight = item * 31 % 97 + 5, worth = item * 57 % 89 + 1;
    for (long room = CAPACITY; room >= weight; room--) {
      long with = best[room - weight] + worth;
      best[room] = with > best[room] ? with : best[room];
    }
  }
  printf("%ld\n", best[CAPACITY]);
}
