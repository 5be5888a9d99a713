#!/bin/sh
# Shows how far the gate of `gpurt bench` can be trusted on this machine. Takes about a minute.
#
# Usage: gate-trial.sh [GPURT [FLAG...]]
# Each trial saves a new baseline. A sixth sample for every five is the slowdown: 20% more real work.
set -eu

gpurt=${1:-gpurt}
[ $# -eq 0 ] || shift
baseline=$(mktemp)
trap 'rm -f "$baseline"' EXIT

bench() {
    "$gpurt" bench cornell --size 160x120 --frames 20 --warmup 3 "$@"
}

# Prints in how many of $1 trials the gate fails a run with $2 samples.
failures() {
    trials=$1 samples=$2 failed=0
    shift 2
    for _ in $(seq "$trials"); do
        bench --samples 5 --save "$baseline" "$@" >/dev/null || exit 2
        bench --samples "$samples" --baseline "$baseline" "$@" >/dev/null 2>&1 && status=0 || status=$?
        [ "$status" -le 1 ] || exit 2
        failed=$((failed + status))
    done
    echo "$failed of $trials"
}

alarms=$(failures 20 5 "$@")
caught=$(failures 10 6 "$@")
printf 'False alarms: %s\nSlowdowns caught: %s\n' "$alarms" "$caught"
