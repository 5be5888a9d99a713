#!/bin/sh
# Checks and times gpurt on a Vulkan GPU, in under 5 minutes. Needs only a release binary and the Vulkan loader.
#
# Usage: real-gpu.sh [GPURT [FLAG...]]
# The flags, such as `--adapter 1`, go to every command. Files go to $RESULTS, by default ./gpu-results.
# The exit status is gpurt's worst: 1 if an image was wrong, 2 after an error.
set -u

gpurt=${1:-gpurt}
[ $# -eq 0 ] || shift
results=${RESULTS:-gpu-results}
scenes="spheres cornell whitted"
worst=0

# Runs gpurt, and goes on if it fails.
attempt() {
    "$gpurt" "$@"
    status=$?
    [ "$status" -le "$worst" ] || worst=$status
    return "$status"
}

# Prints a top-level field of the JSON file $2.
field() {
    sed -n "s/^  \"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$2"
}

row() {
    printf '%-8s %-24s %10s %10s %10s  %s\n' "$@"
}

rounded() {
    field "$1" "$2" | LC_ALL=C awk '{ printf "%.2f", $1 }'
}

# Times scene $1 with the flag $2 set to $3. Any further flags are the user's.
try() {
    scene=$1 flag=$2 value=$3
    shift 3
    json="$results/$scene$flag-$value.json"
    if attempt bench "$scene" --backend vulkan --size "$size" --samples "$samples" --frames 5 --json \
        "$flag" "$value" "$@" >"$json" || [ -s "$json" ]; then
        row "$scene" "$flag $value" "$(rounded median_ms "$json")" "$(rounded msamples_per_second "$json")" \
            "$(rounded pipeline_ms "$json")" "$(field check "$json")"
    else
        row "$scene" "$flag $value" - - - error
    fi
}

mkdir -p "$results" || exit 2
"$gpurt" devices || exit 2

# A short render's speed sets the samples, so that a frame takes a quarter of a second or less.
probe="$results/probe.json"
"$gpurt" bench --backend vulkan --size 480x270 --samples 1 --frames 3 --json "$@" >"$probe" || [ $? -eq 1 ] || exit 2
if [ "$(field software "$probe")" = true ]; then
    printf '\nThis is a software driver. It proves the script, and its times say nothing about a GPU.\n'
    size=96x54
else
    size=1920x1080
fi
samples=$(field msamples_per_second "$probe" |
    LC_ALL=C awk -v size="$size" '{ split(size, side, "x"); print 1 + int(250000 * $1 / (side[1] * side[2])) }')

printf '\n== Conformance\n'
attempt compare --suite --exact --backend vulkan --report "$results/suite" "$@"

printf '\n== Scenes\n'
# shellcheck disable=SC2086 # The list is meant to split.
attempt bench $scenes --backend vulkan --size "$size" --samples "$samples" --frames 10 \
    --save "$results/scenes.json" --plot "$results/scenes.svg" "$@"

printf '\n== Tuning at %s with %s samples, one choice at a time\n' "$size" "$samples"
row scene choice "median ms" Mpaths/s "compile ms" frames
for scene in spheres cornell; do
    for value in 32 64 128 256; do try "$scene" --workgroup-size "$value" "$@"; done
    for value in 256 1024 4096 16384; do try "$scene" --step-budget "$value" "$@"; done
    for value in plain exact corrected; do try "$scene" --arithmetic "$value" "$@"; done
done
exit "$worst"
