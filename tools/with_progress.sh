#!/bin/sh
# Usage: with_progress.sh COMMAND...
# Runs a slow and wordy command. It shows the latest line now and then, and all of them if the command fails.
set -u
log=$(mktemp)
(
    seconds=0
    while sleep 1 >/dev/null 2>&1; do
        seconds=$((seconds + 1))
        [ $((seconds % 4)) -ne 0 ] || echo "  $seconds s: $(tail -n 1 "$log" | sed 's/^ *//' | cut -c 1-100)"
    done
) &
reporter=$!
trap 'kill $reporter 2>/dev/null; rm -f "$log"' EXIT
trap 'exit 130' INT TERM
"$@" >"$log" 2>&1 && exit
status=$?
cat "$log" >&2
exit $status
