/* Telemetry batches as files in a folder, for sync.sh to post. */
#pragma once

#include <scralign_client.h>

/* What the service calls a model file. A version of 0 is one that it does not know. */
typedef struct release {
  char model[65];
  int version;
} release;

/* Keeps a label in the folder, so that sync.sh's batches have it too. NULL removes it. */
void set_label(const char* folder, const char* name, const char* label);

/* Empties the aligner's records into a batch. Either it or `failure` may be NULL, and so may
 * `folder`, to write nothing. A batch that cannot be written is lost, with a warning.
 * Returns 1 if a label cannot be used. */
int spool_batch(const char* folder, const release* release, scr_aligner* aligner,
                const char* failure);
