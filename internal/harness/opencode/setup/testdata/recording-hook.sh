#!/bin/sh
# Notes each call in the store, and gives the answer that the test left there.
store=$2
shift 2
printf '{"args":"%s","lane":"%s","input":%s}\n' "$*" "$MESHD_LANE" "$(cat)" >>"$store/calls"
cat "$store/answer"
