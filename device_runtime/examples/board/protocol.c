/* The runtime's decisions, as commands for sync.sh. Each reads an answer or a note on its standard
 * input. One that gives a verdict exits with it. */
#include <glob.h>
#include <inttypes.h>
#include <scralign_client.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "spool.h"

enum { kUsageError = 64, kBadModel = 65 };

static char input[1 << 16];
static size_t input_size;
static scr_reference reference = {.struct_size = sizeof reference};
static scr_release noted = {.struct_size = sizeof noted};

static int explained(scr_verdict verdict) {
  if (!verdict) return 0;
  /* The reason may come from the network. */
  fprintf(stderr, "%s: ", reference.model);
  for (const char* at = scr_verdict_reason(); *at; ++at)
    fputc(*at >= ' ' && *at <= '~' ? *at : '?', stderr);
  fputc('\n', stderr);
  return verdict;
}

static int print(const char* text) { return fputs(text, stdout) < 0; }

static int look_up_path(char** installation) {
  return print(scr_look_up_path(&reference, *installation));
}

static int read_release(char** arguments) {
  const scr_verdict verdict =
      scr_read_release(&reference, arguments[0], atoi(arguments[1]), input, input_size, &noted);
  return verdict ? explained(verdict) : print(scr_write_note(&noted));
}

static int read_refusal(char** status) {
  return explained(scr_read_refusal(atoi(*status), input, input_size));
}

/* Prints the step, and then any shorter batch. */
static int read_receipt(char** arguments) {
  static const char* const kSteps[] = {"done", "keep", "drop", "retry"};
  const char *batch = arguments[1], *shorter;
  const scr_batch_step step =
      scr_read_receipt(batch, strlen(batch), atoi(arguments[0]), input, input_size, &shorter);
  printf("%s %s\n", kSteps[step], shorter);
  if (step == SCR_BATCH_KEEP || step == SCR_BATCH_DROP) read_refusal(arguments);
  return 0;
}

static int key_in_token(char** unused) {
  (void)unused;
  return print(scr_key_in_token(input));
}

static int read_key(char** status) {
  const char* key;
  const scr_verdict verdict = scr_read_key(atoi(*status), input, input_size, &key);
  return verdict ? explained(verdict) : print(key);
}

/* Of the model's files in this folder, prints those that may go. */
static int find_stale(char** linked_file) {
  char pattern[80];
  glob_t files;
  snprintf(pattern, sizeof pattern, "%s@*.scrm", reference.model);
  if (glob(pattern, 0, NULL, &files) != 0) return 0;
  scr_cache_entry* entries = calloc(files.gl_pathc, sizeof *entries);
  if (!entries) return 1;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    struct stat file;
    if (stat(files.gl_pathv[i], &file) != 0) continue;
    snprintf(entries[i].sha256, sizeof entries[i].sha256, "%zu", i); /* each stands alone */
    entries[i].use = strcmp(files.gl_pathv[i], *linked_file) ? SCR_USE_FORMER : SCR_USE_CHANNEL;
    entries[i].idle_seconds =
        now.tv_sec - file.st_mtime + (now.tv_nsec - file.st_mtim.tv_nsec) / 1e9;
  }
  scr_mark_stale_entries(entries, files.gl_pathc);
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    if (entries[i].is_stale) puts(files.gl_pathv[i]);
  }
  free(entries);
  globfree(&files);
  return 0;
}

/* A line of facts, and then the text that is signed. */
static int describe(char** unused) {
  (void)unused;
  printf("%s@%" PRId32 ".scrm %s %" PRId32 " %" PRId64 " %s %s\n", noted.model, noted.version,
         noted.sha256, noted.size_bytes, noted.sequence, scr_file_path(&noted), noted.signature);
  return print(scr_signed_text(&noted));
}

static int check_release(char** arguments) {
  return explained(scr_check_release(&noted, atoi(arguments[0]), atoll(arguments[1])));
}

static int read_file_head(char** arguments) {
  return explained(scr_read_file_head(&noted, arguments[0], arguments[1]));
}

/* Prints the kind of failure, if there is one to report. */
static int load(char** file) {
  scr_model* model;
  const scr_status status = scr_model_load_file(*file, &model);
  scr_model_free(model);
  if (!status) return 0;
  fprintf(stderr, "%s: %s\n", *file, scr_last_error());
  if (scr_load_failure(status)) print(scr_load_failure(status));
  return kBadModel;
}

static int report(char** failure) {
  release failed = {.version = noted.version};
  strcpy(failed.model, noted.model);
  spool_batch(".", &failed, NULL, *failure);
  return 0;
}

static const struct {
  const char *name, *arguments;
  int argument_count;
  enum { kNothing, kAnswer, kNote } reads;
  int (*run)(char**);
} kCommands[] = {{"look-up-path", "INSTALLATION", 1, kNothing, look_up_path},
                 {"read-release", "INSTALLATION STATUS <ANSWER", 2, kAnswer, read_release},
                 {"read-refusal", "STATUS <ANSWER", 1, kAnswer, read_refusal},
                 {"read-receipt", "STATUS BATCH <ANSWER", 2, kAnswer, read_receipt},
                 {"key-in-token", "<TOKEN", 0, kAnswer, key_in_token},
                 {"read-key", "STATUS <ANSWER", 1, kAnswer, read_key},
                 {"find-stale", "LINKED_FILE", 1, kNothing, find_stale},
                 {"describe", "<NOTE", 0, kNote, describe},
                 {"check-release", "SIGNATURE_HOLDS HIGHEST <NOTE", 2, kNote, check_release},
                 {"read-file-head", "CONTENT_TYPE ETAG <NOTE", 2, kNote, read_file_head},
                 {"load", "FILE", 1, kNothing, load},
                 {"report", "FAILURE <NOTE", 1, kNote, report}};
enum { kCommandCount = sizeof kCommands / sizeof *kCommands };

int main(int count, char** arguments) {
  for (int i = 0; i < kCommandCount; ++i) {
    if (count != 3 + kCommands[i].argument_count || strcmp(arguments[2], kCommands[i].name))
      continue;
    if (scr_reference_parse(arguments[1], &reference))
      return fprintf(stderr, "%s\n", scr_last_error()), kUsageError;
    if (kCommands[i].reads != kNothing) input_size = fread(input, 1, sizeof input - 1, stdin);
    if (kCommands[i].reads == kNote && scr_read_note(&reference, input, input_size, &noted))
      return explained(SCR_VERDICT_UNTRUSTED);
    return kCommands[i].run(arguments + 3);
  }
  for (int i = 0; i < kCommandCount; ++i)
    fprintf(stderr, "scralign-protocol REFERENCE %s %s\n", kCommands[i].name,
            kCommands[i].arguments);
  return kUsageError;
}
