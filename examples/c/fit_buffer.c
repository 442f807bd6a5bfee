/* Fits two pixels from memory with a model: fit-buffer models/nadh-80mhz.safetensors */
#include <annflim.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(annflim_code code) {
  if (code == ANNFLIM_OK) return;
  fprintf(stderr, "error: %s\n", annflim_last_error());
  exit(code);
}

/* In place of a detector: lifetimes of 0.4 and 2.5 ns, after a pulse of 0.2 ns that comes at 1.5 ns. */
static float expected_count(double time_ns, double fraction1) {
  const double tau_ns[] = {0.4, 2.5};
  const double share[] = {fraction1, 1 - fraction1};
  const double sigma_ns = 0.085;
  double count = 0.2;
  for (int k = 0; k < 2; ++k) {
    const double since_ns = time_ns - 1.5 - sigma_ns * sigma_ns / tau_ns[k];
    count +=
        100 * share[k] *
        (exp(-since_ns / tau_ns[k]) * erfc(-since_ns / sigma_ns / sqrt(2)) / 2 + exp(-(since_ns + 12.5) / tau_ns[k]));
  }
  return (float)count;
}

int main(int argc, char** argv) {
  annflim_model* model = NULL;
  annflim_model_info info = {.size = sizeof(info)};
  check(annflim_model_load(argc > 1 ? argv[1] : "nadh-80mhz.safetensors", &model));
  check(annflim_model_describe(model, &info));

  float* counts = malloc(sizeof(float) * 2 * info.bins);
  if (counts == NULL) return ANNFLIM_NO_MEMORY;
  for (uint32_t bin = 0; bin < info.bins; ++bin) {
    counts[bin] = expected_count((bin + 0.5) * info.bin_width_ns, 0.8);
    counts[info.bins + bin] = expected_count((bin + 0.5) * info.bin_width_ns, 0.5);
  }

  annflim_fitter* fitter = NULL;
  const annflim_shape shape = {
      .size = sizeof(shape), .type = ANNFLIM_FLOAT32, .height = 1, .width = 2, .bins = info.bins};
  float maps[2][2];
  uint8_t status[2];
  check(annflim_fitter_create(model, "{\"min-photons\": 50}", &fitter));
  check(annflim_fit(fitter, &shape, counts, "tau_mean,tau_mean_sigma", &maps[0][0], status, 2));
  for (int pixel = 0; pixel < 2; ++pixel)
    printf("tau_mean %.3f +- %.3f ns, status %d\n", maps[0][pixel], maps[1][pixel], status[pixel]);

  annflim_fitter_free(fitter);
  annflim_model_free(model);
  free(counts);
  return 0;
}
