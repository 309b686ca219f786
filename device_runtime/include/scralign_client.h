/* scralign: the decisions of a device that follows a service.
 *
 * Nothing here does input or output, keeps state or calls back. A client brings HTTP, files,
 * timers, SHA-256 and Ed25519, and asks these functions what to make of what it got:
 *
 *   scr_reference_parse("face@stable", &reference);
 *   ... GET scr_look_up_path(&reference, installation) ...
 *   if (scr_read_release(&reference, installation, status, body, size, &release)) ...
 *   ... verify release.signature over scr_signed_text(&release) ...
 *   if (scr_check_release(&release, signature_holds, highest_sequence)) ...
 *   ... GET scr_file_path(&release), ask scr_read_file_head, and compare the SHA-256 ...
 *
 * Any thread may call them. Text that they return lasts until that thread's next call of a function
 * of this header, and is empty if memory runs out. No pointer may be NULL unless it says so.
 */
#ifndef SCRALIGN_CLIENT_H_
#define SCRALIGN_CLIENT_H_

#include "scralign.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Answers ------------------------------------------------------------------------------------ */

/* After an outage or an untrusted answer, a device runs what it has in its cache. The other three
 * are the service's own word, and stop a start. None of them stops a running model. */
typedef enum scr_verdict {
  SCR_VERDICT_ACCEPTED = 0,
  SCR_VERDICT_OUTAGE = 1,    /* the service is busy or failing, or something else answered */
  SCR_VERDICT_UNTRUSTED = 2, /* forged, replayed or meant for another device */
  SCR_VERDICT_DENIED = 3,    /* the token is wrong, or may not do this */
  SCR_VERDICT_NOT_FOUND = 4,
  SCR_VERDICT_REFUSED = 5 /* for another reason */
} scr_verdict;

/* Why this thread's last verdict was not SCR_VERDICT_ACCEPTED. */
SCR_API const char* scr_verdict_reason(void);

/* What to make of an answer, with any HTTP status, that is not what was asked for. */
SCR_API scr_verdict scr_read_refusal(int32_t status, const void* body, size_t size);

/* How many intervals to wait for the next look-up or post, having waited `waited` for the last. */
SCR_API int32_t scr_back_off(int32_t waited, int has_failed);
/* An interval's length, varied so that devices drift apart. `random` is from 0 to 1. */
SCR_API double scr_jittered(double interval, double random);

/* Keys --------------------------------------------------------------------------------------- */

/* Every answer is verified: with the key that the program gives, or else the one that its token
 * carries, or else the first from /v1/signing-key with which a release was accepted, which the
 * client keeps. Keys are Ed25519, in base64. */

/* Empty if it carries none. */
SCR_API const char* scr_key_in_token(const char* token);
SCR_API scr_verdict scr_read_key(int32_t status, const void* body, size_t size, const char** key);

/* Releases ----------------------------------------------------------------------------------- */

/* What a program asks for: a channel or, if that is empty, a version. */
typedef struct scr_reference {
  size_t struct_size;
  char model[65];
  char channel[65];
  int32_t version;
} scr_reference;

/* What the service says that a reference means, and to whom. Its text is safe in a file's name,
 * but for the signature, which is base64. */
typedef struct scr_release {
  size_t struct_size;
  char model[65];
  char channel[65];
  char installation[33];
  char sha256[65];
  char signature[89];
  int32_t version;
  int32_t size_bytes;
  int64_t sequence;
} scr_release;

/* From "face@stable", "face@3", or "face" for the stable channel. */
SCR_API scr_status scr_reference_parse(const char* text, scr_reference* reference);

/* What to add to the service's address. It names this runtime, so that a channel gives a file that
 * it can load. With an empty `installation`, a device takes no part in roll-outs. */
SCR_API const char* scr_look_up_path(const scr_reference* reference, const char* installation);
SCR_API const char* scr_file_path(const scr_release* release);

/* The answer to a look-up. It is not to be used until scr_check_release accepts it. */
SCR_API scr_verdict scr_read_release(const scr_reference* reference, const char* installation,
                                     int32_t status, const void* body, size_t size,
                                     scr_release* release);

SCR_API const char* scr_signed_text(const scr_release* release);

/* `highest_sequence` is the highest that was accepted for this reference and key. Read it before
 * the look-up, or a later answer to another process makes this one look replayed. */
SCR_API scr_verdict scr_check_release(const scr_release* release, int signature_holds,
                                      int64_t highest_sequence);

/* Whether a successful answer to scr_file_path is the service's. Absent headers are empty. */
SCR_API scr_verdict scr_read_file_head(const scr_release* release, const char* content_type,
                                       const char* etag);

/* A note is the JSON in which a cache keeps what a reference last meant. */
SCR_API const char* scr_write_note(const scr_release* release);
SCR_API scr_verdict scr_read_note(const scr_reference* reference, const void* note, size_t size,
                                  scr_release* release);

/* The `failure` to report of a version that did not load, or NULL if the fault is not its own. */
SCR_API const char* scr_load_failure(scr_status status);

/* Why a program cannot go on with `next`, or NULL if it can. `first` is the model that it began
 * with: it cannot rely on what an update added, so a rollback may take that away again. */
SCR_API const char* scr_swap_objection(const scr_model* first, const scr_model* next);

/* The cache ---------------------------------------------------------------------------------- */

typedef enum scr_cache_use {
  SCR_USE_NONE = 0,   /* kept for a day */
  SCR_USE_FORMER = 1, /* a channel gave it once; each model keeps the 2 last used */
  SCR_USE_NUMBER = 2, /* a program asked for it by number; each model keeps the 8 last used */
  SCR_USE_CHANNEL = 3 /* a channel gives it; always kept */
} scr_cache_use;

/* One file in a cache. Those with the same hash stay or go together, and those with none stay. */
typedef struct scr_cache_entry {
  char sha256[65];
  char model[65];
  int32_t use; /* an scr_cache_use */
  double idle_seconds;
  int32_t is_stale;
} scr_cache_entry;

/* From a note, named like "face@3.json", or from a file whose name is a hash and any extension, of
 * which no content is needed. `idle_seconds` have passed since it was last written or used. */
SCR_API scr_status scr_read_cache_entry(const char* name, const void* note, size_t size,
                                        double idle_seconds, scr_cache_entry* entry);
/* Given all of a cache's entries, sets `is_stale` on those to delete. */
SCR_API scr_status scr_mark_stale_entries(scr_cache_entry* entries, size_t count);

/* Batches ------------------------------------------------------------------------------------ */

/* Post a spool's batches oldest first, and none until the one before is done with. */
#define SCR_MAX_SPOOLED_BATCHES 2000

typedef enum scr_batch_step {
  SCR_BATCH_DONE = 0, /* the service has counted it */
  SCR_BATCH_KEEP = 1, /* post it again later; scr_read_refusal says why */
  SCR_BATCH_DROP = 2, /* the service will never take it; scr_read_refusal says why */
  SCR_BATCH_RETRY =
      3 /* post `*shorter` now, which lacks the fields that an older service refused */
} scr_batch_step;

/* The answer to posting a batch to /v1/telemetry. */
SCR_API scr_batch_step scr_read_receipt(const void* batch, size_t batch_size, int32_t status,
                                        const void* body, size_t size, const char** shorter);

/* Where Linux gives a board's temperature. */
#define SCR_THERMAL_FILE "/sys/class/thermal/thermal_zone0/temp"
/* A batch's `thermal_state` from that file's text, or NULL if it is no temperature. */
SCR_API const char* scr_thermal_state(const char* millidegrees);

#ifdef __cplusplus
}
#endif

#endif /* SCRALIGN_CLIENT_H_ */
