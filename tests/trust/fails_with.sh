#!/usr/bin/env bash
# Passes if a command ends with that status, prints a line that matches the pattern, and prints no "ok".
# Usage: fails_with.sh STATUS PATTERN COMMAND...
status=$1 pattern=$2
output=$("${@:3}" 2>&1)
found=$?
echo "$output"
if ((found == 3 && status != 3)) && grep -q 'has 0 GPUs' <<<"$output"; then
  echo "SKIPPED: there is no GPU"
  exit 77
fi
((found == status)) && grep -Eq "$pattern" <<<"$output" && ! grep -qw ok <<<"$output"
