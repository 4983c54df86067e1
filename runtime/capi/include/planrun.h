/* libplanrun: runs compiled query plans. Generated from runtime/capi by its tests. */

#ifndef PLANRUN_H
#define PLANRUN_H

#include <stddef.h>

/* Defined by the Arrow C stream interface: include its header, or a library that has it, to use one. */
struct ArrowArrayStream;

/**
 * Why a call failed. A function that can fail sets `*error` to one of these, unless `error` is NULL.
 */
typedef struct planrun_error planrun_error;

/**
 * Compiled plans. Any number of threads may use one at once.
 */
typedef struct planrun_image planrun_image;

/**
 * A plan with its data and parameters. Once it is set up, any number of threads may execute it at once.
 */
typedef struct planrun_run planrun_run;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * What is to blame: 1 the image, 2 the call, 3 the data, 4 I/O or resources, 130 a cancellation.
 */
int planrun_error_status(const struct planrun_error *error);

/**
 * The message, in UTF-8. It lives as long as the error.
 */
const char *planrun_error_message(const struct planrun_error *error);

/**
 * Frees an error, or does nothing with NULL.
 */
void planrun_error_free(struct planrun_error *error);

/**
 * Checks and loads an image. A file that has been replaced since it was last loaded loads afresh.
 *
 * # Safety
 * `path` is a C string.
 */
struct planrun_image *planrun_image_load(const char *path, struct planrun_error **error);

/**
 * The image that is linked into this program, as an object from `planc compile --emit obj`.
 *
 * # Safety
 * `header` is the address of the symbol that the object exports.
 */
struct planrun_image *planrun_image_from_header(const void *header, struct planrun_error **error);

/**
 * Frees an image, or does nothing with NULL. Its code is unloaded once its runs are freed too.
 */
void planrun_image_free(struct planrun_image *image);

/**
 * A run of the plan with a name, or with NULL, of the image's only plan.
 *
 * # Safety
 * `plan` is NULL or a C string.
 */
struct planrun_run *planrun_run_new(const struct planrun_image *image,
                                    const char *plan,
                                    struct planrun_error **error);

/**
 * Sets a parameter from its text.
 *
 * # Safety
 * `name` and `text` are C strings.
 */
int planrun_run_set_param(struct planrun_run *run,
                          const char *name,
                          const char *text,
                          struct planrun_error **error);

/**
 * Finds each table by its name in a folder, unless it is given otherwise.
 *
 * # Safety
 * `folder` is a C string.
 */
int planrun_run_set_data(struct planrun_run *run, const char *folder, struct planrun_error **error);

/**
 * Adds a file, folder or glob to a table.
 *
 * # Safety
 * `table` and `path` are C strings.
 */
int planrun_run_add_files(struct planrun_run *run,
                          const char *table,
                          const char *path,
                          struct planrun_error **error);

/**
 * Takes a table from a stream, which is read to its end and released. Its arrays are kept, not copied.
 *
 * # Safety
 * `table` is a C string, and `stream` keeps to the Arrow C stream interface.
 */
int planrun_run_set_stream(struct planrun_run *run,
                           const char *table,
                           struct ArrowArrayStream *stream,
                           struct planrun_error **error);

/**
 * Uses at most so many threads and bytes of state. 0 leaves either as it is.
 */
void planrun_run_set_limits(struct planrun_run *run, size_t threads, size_t memory);

/**
 * Runs the plan to its end, and makes `out` a stream of the result, which the caller releases.
 *
 * # Safety
 * `out` has room for a stream. What it held is not released.
 */
int planrun_run_to_stream(const struct planrun_run *run,
                          struct ArrowArrayStream *out,
                          struct planrun_error **error);

/**
 * Runs the plan and writes its result in a format such as "csv". The file appears whole or not at all.
 *
 * # Safety
 * `path` and `format` are C strings.
 */
int planrun_run_to_file(const struct planrun_run *run,
                        const char *path,
                        const char *format,
                        struct planrun_error **error);

/**
 * Makes every execution of the run, now or later, stop with status 130. Any thread may call it.
 */
void planrun_run_cancel(const struct planrun_run *run);

/**
 * Frees a run, or does nothing with NULL.
 */
void planrun_run_free(struct planrun_run *run);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PLANRUN_H */
