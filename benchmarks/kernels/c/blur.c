/* The loops of ../blur.lua. */

#include <stdio.h>

enum { WIDTH = 200, HEIGHT = 100, ROUNDS = 3000 };
static long images[2][WIDTH * HEIGHT + 1];

int main(void) {
  for (long i = 1; i <= WIDTH * HEIGHT; i++) images[0][i] = i * 7919 % 256;
  for (int round = 0; round < ROUNDS; round++) {
    const long *image = images[round % 2];
    long *out = images[1 - round % 2];
    for (int y = 1; y <= HEIGHT - 2; y++) {
      for (int at = y * WIDTH + 2; at < (y + 1) * WIDTH; at++) {
        out[at] = (4 * image[at] + image[at - 1] + image[at + 1] + image[at - WIDTH] + image[at + WIDTH] + 4) >> 3;
      }
    }
  }
  long total = 0;
  for (int i = 1; i <= WIDTH * HEIGHT; i++) total += images[ROUNDS % 2][i];
  printf("%ld\n", total);
}
