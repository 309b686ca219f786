/* The runtime's decisions, as commands for sync.sh. Each reads an answer or a note on its standard
 * input. One that gives a verdict exits with it. */
#include <inttypes.h>
#include <scralign_client.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static int read_receipt(char** status) {
  static const char* const kSteps[] = {"done", "keep", "drop"};
  const scr_batch_step step = scr_read_receipt(atoi(*status), input, input_size);
  if (step != SCR_BATCH_DONE) read_refusal(status);
  return print(kSteps[step]);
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

/* Prints the kind of failure, if there is one. */
static int load(char** file) {
  scr_model* model;
  const scr_status status = scr_model_load_file(*file, &model);
  scr_model_free(model);
  if (!status) return 0;
  fprintf(stderr, "%s: %s\n", *file, scr_last_error());
  print("load");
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
                 {"read-receipt", "STATUS <ANSWER", 1, kAnswer, read_receipt},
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
    if (kCommands[i].reads != kNothing) input_size = fread(input, 1, sizeof input, stdin);
    if (kCommands[i].reads == kNote && scr_read_note(&reference, input, input_size, &noted))
      return explained(SCR_VERDICT_UNTRUSTED);
    return kCommands[i].run(arguments + 3);
  }
  for (int i = 0; i < kCommandCount; ++i)
    fprintf(stderr, "scralign-protocol REFERENCE %s %s\n", kCommands[i].name,
            kCommands[i].arguments);
  return kUsageError;
}
