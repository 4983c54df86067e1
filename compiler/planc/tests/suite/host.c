/* Usage: host ROUNDS. Drives libplanrun, in a folder that holds rates.so and its data. */
#include <assert.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include <planrun.h>

#include "rates.h"
#include "total.h"

/* This program only passes a stream on, so it needs room for one and not its fields. */
struct ArrowArrayStream {
  void *fields[5];
};

static planrun_run *run_of(planrun_image *image) {
  assert(image);
  planrun_run *run = planrun_run_new(image, NULL, NULL);
  planrun_image_free(image);
  assert(run && !planrun_run_set_data(run, ".", NULL));
  return run;
}

static void show_failure(planrun_run *run) {
  planrun_error *error = NULL;
  assert(planrun_run_to_file(run, "never.csv", "csv", &error));
  printf("%d: %s\n", planrun_error_status(error), planrun_error_message(error));
  fflush(stdout);
  planrun_error_free(error);
}

static void load_run_fail_and_unload(void) {
  planrun_run *run = run_of(planrun_image_load("rates.so", NULL));
  assert(planrun_run_to_file(run, "/dev/null", "csv", NULL) == 3);
  assert(!planrun_run_set_param(run, "least", "20", NULL));
  assert(!planrun_run_to_file(run, "/dev/null", "csv", NULL));
  planrun_run_free(run);
}

int main(int count, char **arguments) {
  planrun_run *rates = run_of(planrun_image_from_header(&planc_image_rates, NULL));
  planrun_run *total = run_of(planrun_image_from_header(&planc_image_total, NULL));
  show_failure(rates);

  struct ArrowArrayStream stream;
  assert(!planrun_run_set_param(rates, "least", "20", NULL) && !planrun_run_to_stream(rates, &stream, NULL));
  assert(!planrun_run_set_stream(total, "rates", &stream, NULL) && !planrun_run_to_file(total, "-", "csv", NULL));
  planrun_run_cancel(total);
  show_failure(total);
  planrun_run_free(rates);
  planrun_run_free(total);

  /* The first rounds fill the caches that last. */
  for (int round = 0; round < 50; round++) load_run_fail_and_unload();
  long before = mallinfo2().uordblks;
  for (int round = atoi(arguments[count - 1]); round > 0; round--) load_run_fail_and_unload();
  printf("bytes gained: %ld\n", (long)mallinfo2().uordblks - before);
}
