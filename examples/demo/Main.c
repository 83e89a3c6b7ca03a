/* Calls the four workloads through the C functions that tilec generated, and checks each against a
 * plain loop in double precision. The bounds are the benchmark's. */

#include "Support.h"

#include <stdio.h>

static bool report(const char *name, Result result) {
  bool ok = result.error <= result.bound;
  printf("%-11s %-22s %9.1e %9.1e %11.1f   %s\n", name, result.shape, result.error, result.bound,
         1e6 * result.seconds, ok ? "ok" : "WRONG");
  return ok;
}

int main(void) {
  printf("Running on %s.\n", openDevice());
  printf("%-11s %-22s %9s %9s %11s\n", "workload", "shape", "L2 error", "bound", "us per call");
  bool ok = report("trimul", runTrimul());
  ok &= report("gdn_fwd_h", runGdn());
  ok &= report("mla_decode", runMla());
  ok &= report("nvfp4_gemv", runGemv());
  return ok ? 0 : 1;
}
