#!/bin/sh
# Posts a folder's telemetry batches, and links its model.scrm to what a channel points at.
# Usage: sync.sh FOLDER MODEL [CHANNEL or VERSION], with SCRALIGN_URL and SCRALIGN_TOKEN set, and
# optionally SCRALIGN_PUBLIC_KEY and, for a private CA, CURL_CA_BUNDLE.
# Needs curl, openssl and scralign-protocol. Exits with an scr_verdict, or 65 for a bad model.
set -eu
reference=${2:?usage: sync.sh FOLDER MODEL [CHANNEL]}@${3:-stable}
: "${SCRALIGN_URL:?}" "${SCRALIGN_TOKEN:?}"
[ -z "${CURL_CA_BUNDLE:-}" ] || CURL_CA_BUNDLE=$(realpath "$CURL_CA_BUNDLE")
PATH=$PATH:/usr/local/bin:$(realpath -m "$0/../../../../build/board")
mkdir -p "$1"
cd "$1"
exec 9>lock
flock 9
[ -s installation ] || openssl rand -hex 16 >installation

protocol() {
  scralign-protocol "$reference" "$@"
}

# Leaves the body in `answer`, and sets `status`, `type` and `etag`. Fails if no answer comes.
# The token goes through a pipe, since other users can read a command's arguments.
api() {
  path=$1
  shift
  : >answer
  printf 'Authorization: Bearer %s\n' "$SCRALIGN_TOKEN" |
    curl --silent --show-error --max-time 300 --header @- --output answer --max-filesize 4M \
      --write-out '%{http_code}\n%{content_type}\n%header{etag}\n' "$@" \
      "${SCRALIGN_URL%/}$path" >head || return 1
  { read -r status && read -r type && read -r etag; } <head
}

post_batches() {
  for batch in sending batch-*.json; do
    [ -f "$batch" ] || continue
    # The batch that may have arrived already goes first, even if the clock has jumped.
    [ "$batch" = sending ] || mv "$batch" sending
    step=retry text=$(cat sending)
    while [ "$step" = retry ]; do
      api /v1/telemetry --header "Scralign-Sent-At: $(date +%s)" \
        --header 'Content-Type: application/json' --data-raw "$text" || return 0
      protocol read-receipt "$status" "$text" <answer >receipt
      read -r step text <receipt
    done
    [ "$step" != keep ] || return 0
    rm sending
  done
}

report_once() {
  [ -n "$1" ] && [ ! -e "$file.$1" ] || return 0
  protocol report "$1" <note
  : >"$file.$1"
  post_batches
}

# Takes an installation id, or "" for the channel's main version.
look_up() {
  path=$(protocol look-up-path "$1")
  api "$path"
  protocol read-release "$1" "$status" <answer >note
  protocol describe <note >description
  read -r file sha256 size sequence file_path signature <description
  verify
}

# The given key, or else the token's, or else the first that the service proved to have.
choose_key() {
  key=${SCRALIGN_PUBLIC_KEY:-$(printf %s "$SCRALIGN_TOKEN" | protocol key-in-token)}
  key=${key:-$(cat public-key 2>/dev/null || :)}
  [ -z "$key" ] || return 0
  api /v1/signing-key
  key=$(protocol read-key "$status" <answer)
}

verify() {
  tail -n +2 description >message
  echo "$signature" | base64 -d >signature 2>/dev/null || :
  # The prefix makes a raw Ed25519 key a DER one.
  echo "MCowBQYDK2VwAyEA$key" | base64 -d >key.der
  openssl pkeyutl -verify -pubin -keyform DER -inkey key.der -rawin -in message \
    -sigfile signature >/dev/null 2>&1 && holds=1 || holds=0
  protocol check-release $holds "$(cat "$reference.sequence" 2>/dev/null)" <note
  keep "$sequence" "$reference.sequence"
  keep "$key" public-key
}

# Whole or not at all, even through a power cut.
keep() {
  [ "$1" != "$(cat "$2" 2>/dev/null)" ] || return 0
  echo "$1" >draft
  sync draft
  mv draft "$2"
}

has_right_hash() {
  [ -f "$1" ] && echo "$sha256  $1" | sha256sum --check --status
}

download() {
  ! has_right_hash "$file" || return 0
  api "$file_path" --max-filesize $((size + 65536))
  [ "$status" = 200 ] || protocol read-refusal "$status" <answer
  protocol read-file-head "$type" "$etag" <note
  if ! has_right_hash answer; then
    echo "$file: the download does not match its SHA-256" >&2
    report_once download
    exit 2
  fi
  sync answer
  mv answer "$file"
}

post_batches
choose_key
for installation in "$(cat installation)" ""; do
  look_up "$installation"
  download
  if failure=$(protocol load "$file"); then
    ln -sfn "$file" next.scrm
    mv next.scrm model.scrm
    for stale in $(protocol find-stale "$file"); do rm "$stale"; done
    exit 0
  fi
  report_once "$failure"
  # A new board that a bad roll-out picked can still run what the others run.
  [ ! -e model.scrm ] || break
done
exit 65
