/* The loops of ../filter.lua. */

#include <stdio.h>

enum { SAMPLES = 20000, TAPS = 64, ROUNDS = 100 };
static double signal[SAMPLES + TAPS + 1], weights[TAPS + 1], out[SAMPLES + 1];

int main(void) {
  for (int i = 1; i <= SAMPLES + TAPS; i++) signal[i] = (i * 37 % 101) / 101.0 + 0.001;
  for (int j = 1; j <= TAPS; j++) weights[j] = 1 / (j + 0.5);
  double total = 0.0;
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 1; i <= SAMPLES; i++) {
      double sum = 0.0;
      for (int j = 1; j <= TAPS; j++) sum += weights[j] * signal[i + j];
      out[i] = sum;
    }
    total += out[round];
  }
  printf("%.6f\n", total);
}
