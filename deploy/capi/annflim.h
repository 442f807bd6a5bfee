/* annflim's C interface, for acquisition software. docs/embedding.md explains it.
 *
 * Any function may be called from any thread, also with a handle that another thread is using; only freeing a handle
 * must wait for its other calls. Handles may be freed in any order, and freeing NULL does nothing. Text is UTF-8.
 * Set each struct's `size` to its sizeof and the rest to zero before you fill it: later versions add members at its
 * end, and take older structs. */
#ifndef ANNFLIM_H
#define ANNFLIM_H

/* NOLINTBEGIN(modernize-use-using): this is C. */
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(ANNFLIM_BUILDING)
#define ANNFLIM_API __declspec(dllexport)
#elif defined(_WIN32)
#define ANNFLIM_API __declspec(dllimport)
#else
#define ANNFLIM_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* After any code but ANNFLIM_OK and ANNFLIM_NO_FRAME, annflim_last_error says what went wrong. */
typedef int32_t annflim_code;
enum {
  ANNFLIM_OK = 0,
  ANNFLIM_BAD_DATA = 1,
  ANNFLIM_BAD_CALL = 2,
  ANNFLIM_NO_MEMORY = 3,
  ANNFLIM_INTERNAL_FAULT = 4,
  ANNFLIM_NO_FRAME = 5
};

ANNFLIM_API const char* annflim_version(void);
/* Of this thread's last call that failed. It lasts until its next one fails. */
ANNFLIM_API const char* annflim_last_error(void);

typedef struct annflim_model annflim_model;

typedef struct annflim_model_info {
  uint32_t size;
  uint32_t bins;
  double bin_width_ns;
  double period_ns;                   /* 0 if it ignores earlier pulses */
  double least_photons, most_photons; /* that it was trained for */
} annflim_model_info;

ANNFLIM_API annflim_code annflim_model_load(const char* path, annflim_model** model);
ANNFLIM_API annflim_code annflim_model_describe(const annflim_model* model, annflim_model_info* info);
ANNFLIM_API void annflim_model_free(annflim_model* model);

typedef struct annflim_fitter annflim_fitter;

enum { ANNFLIM_UINT16 = 0, ANNFLIM_UINT32 = 1, ANNFLIM_FLOAT32 = 2, ANNFLIM_UINT8 = 3 };

/* Counts lie as (y, x, bin), without gaps. */
typedef struct annflim_shape {
  uint32_t size;
  uint32_t type;
  uint32_t height, width, bins;
  uint32_t reserved;
  double bin_width_ns, period_ns; /* 0 takes the settings', or the model's */
} annflim_shape;

/* `model` may be NULL. `settings` is NULL, or JSON as in a config file: {"bin": 1}. */
ANNFLIM_API annflim_code annflim_fitter_create(const annflim_model* model, const char* settings,
                                               annflim_fitter** fitter);

/* Fits an image. It calibrates as `annflim fit` does; once an image has had 20,000 photons, those of its shape keep
 * that. `names` is a list such as "tau_mean,tau_mean_sigma,photons". `maps` gets those maps one after another, and
 * `status`, unless it is NULL, the low byte of each pixel's status, with 16 for clipped counts or an impossible phasor.
 * The map "status" has all bits. `pixels` is the room for each of them, and must be the image's. */
ANNFLIM_API annflim_code annflim_fit(annflim_fitter* fitter, const annflim_shape* shape, const void* counts,
                                     const char* names, float* maps, uint8_t* status, size_t pixels);

/* The next image is calibrated anew. */
ANNFLIM_API annflim_code annflim_fitter_recalibrate(annflim_fitter* fitter);

/* Checks the last fit, and gives its summary as JSON, with "warnings", "notes" and "diagnostics" (their ids). Show the
 * warnings to the user. `needed`, unless it is NULL, gets the text's length with its final zero; `text` may be NULL to
 * ask only for that. */
ANNFLIM_API annflim_code annflim_fitter_report(annflim_fitter* fitter, char* text, size_t capacity, size_t* needed);
ANNFLIM_API void annflim_fitter_free(annflim_fitter* fitter);

typedef struct annflim_stream annflim_stream;

/* How PicoQuant's T3 records become images. */
typedef struct annflim_scan {
  uint32_t size;
  uint32_t record_type; /* as a PTU file's TTResultFormat_TTTRRecType, such as 0x00010307 */
  uint32_t height, width;
  uint32_t line_start, line_stop, frame; /* markers, numbered from 1; `frame` is 0 if there is none */
  uint32_t is_bidirectional;
  uint32_t detector;      /* from 0 */
  uint32_t summed_frames; /* an image is the sum of this many of the latest frames; 0 for all so far */
  double bin_width_ns, period_ns;
  double sine_share; /* of the mirror's swing that a line covers; 0 for a linear scan */
} annflim_scan;

ANNFLIM_API annflim_code annflim_stream_create(annflim_fitter* fitter, const annflim_scan* scan,
                                               annflim_stream** stream);
/* Takes any number of records, and does not wait for a fit. Frames are kept until they are taken. */
ANNFLIM_API annflim_code annflim_stream_push(annflim_stream* stream, const uint32_t* records, size_t count);
/* Says that no more records come, so that a last frame that lacks only its last line can be taken. */
ANNFLIM_API annflim_code annflim_stream_finish(annflim_stream* stream);
/* Fits the image of the next frame, as annflim_fit does, or returns ANNFLIM_NO_FRAME at once. With `names` NULL it
 * only adds that frame to the sum, to catch up. A frame whose fit fails is in the sum all the same. */
ANNFLIM_API annflim_code annflim_stream_take(annflim_stream* stream, const char* names, float* maps, uint8_t* status,
                                             size_t pixels);
ANNFLIM_API void annflim_stream_free(annflim_stream* stream);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
