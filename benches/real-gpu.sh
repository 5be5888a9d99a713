#!/bin/sh
# Checks and times gpurt on a Vulkan GPU. Needs a release binary and the Vulkan loader; and for the race scenes, Python 3
# with NumPy.
#
# Usage: real-gpu.sh [GPURT [FLAG...]]
# The flags, such as `--adapter 1`, go to every command.
#   RESULTS  where files go, by default ./gpu-results
#   PARTS    any of: conformance targets scenes tuning; by default all
#   RACE     a folder that peers/scenes.py has filled; by default the script fills one
# The exit status is gpurt's worst: 1 if an image was wrong, 2 after an error. A missed target does not change it.
set -u
export LC_ALL=C

gpurt=${1:-gpurt}
[ $# -eq 0 ] || shift
results=${RESULTS:-gpu-results}
race=${RACE:-$results/race}
last=$results/last.json
worst=0

# Runs a command, and goes on if it fails.
attempt() {
    "$@"
    status=$?
    [ "$status" -le "$worst" ] || worst=$status
    return "$status"
}

# Prints a top-level field of the last measurement.
field() {
    sed -n "s/^  \"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$last"
}

calculate() {
    awk "BEGIN { print ($1) }"
}

# Times scene $1 at $size with $samples. Further flags go to `gpurt bench`. Fails if there is no measurement.
measure() {
    attempt "$gpurt" bench "$@" --backend vulkan --size "$size" --samples "$samples" --json >"$last" || [ -s "$last" ]
}

# Sets $samples so that a frame of scene $2 takes about $1 ms. Short frames are mostly copying, so it goes up in steps.
calibrate() {
    wanted=$1
    shift
    samples=1
    while measure "$@" --warmup 1 --frames 1; do
        growth=$(calculate "int($wanted / $(field median_ms))")
        [ "$growth" -gt 1 ] && [ "$software" = false ] || return 0
        samples=$((samples * (growth > 16 ? 16 : growth)))
    done
    return 1
}

row() {
    printf '%-16s %-26s %8s %10s %10s %10s %10s  %s\n' "$@"
}

heading() {
    printf '\n== %s\n' "$1"
    row scene choice samples "median ms" "kernel ms" Mpaths/s "compile ms" frames
}

# Prints a row for scene $2 with the flags in $1, and keeps its measurement. Further flags are the user's.
try() {
    choice=$1
    shift
    label=$(basename "$1" .toml)
    [ "$label" = "$1" ] || label=race-$label
    # shellcheck disable=SC2086 # The choice is a flag and its value.
    if measure "$@" --frames 3 $choice; then
        cp "$last" "$results/$label-$size$(echo "$choice" | tr ' ' -).json"
        # shellcheck disable=SC2046 # Each figure is a column.
        row "$label" "${choice:-defaults}" "$samples" $(for name in median_ms kernel_ms msamples_per_second pipeline_ms; do
            calculate "sprintf(\"%.1f\", $(field "$name"))"
        done) "$(field check)"
    else
        row "$label" "${choice:-defaults}" "$samples" - - - - error
    fi
}

conformance() {
    printf '\n== Conformance\n'
    attempt "$gpurt" compare --suite --exact --backend vulkan --report "$results/suite" "$@"
}

# Says whether the figure $2, for what $1 names, meets the condition $3.
verdict() {
    printf '%-48s %10.2f  target %-8s %s\n' "$1" "$2" "$3" "$(calculate "$2 $3 ? \"met\" : \"missed\"")"
}

targets() {
    printf '\n== Targets, which are set for an NVIDIA H100\n'
    for target in spheres:2560x1440:6.5 cornell:1920x1080:2; do
        scene=${target%%:*} size=${target#*:}
        size=${size%:*}
        [ "$software" = false ] || size=$usual_size
        calibrate 1000 "$scene" "$@" && measure "$scene" --frames 3 --save "$results/target-$scene.json" "$@" &&
            verdict "$scene, $size, $samples samples: billion paths/s" \
                "$(calculate "$(field msamples_per_second) / 1000")" ">= ${target##*:}"
    done
    start=$(date +%s.%N)
    attempt env __GL_SHADER_DISK_CACHE=0 MESA_SHADER_CACHE_DISABLE=true "$gpurt" render --backend vulkan --no-kernel-cache \
        --width 64 --height 64 --samples 1 -o "$results/cold.png" "$@" &&
        verdict "a start with no compiled kernels: seconds" "$(calculate "$(date +%s.%N) - $start")" "< 2"
}

scenes() {
    size=$usual_size
    heading "Scenes at $size"
    for scene in spheres cornell whitted "$race"/*.toml; do
        [ "$scene" != "$race/*.toml" ] && calibrate 250 "$scene" "$@" && try "" "$scene" "$@"
    done
}

tuning() {
    size=$usual_size
    heading "Tuning at $size, one choice at a time"
    for scene in spheres cornell "$race/mesh.toml" "$race/interior.toml"; do
        case $scene in *.toml) [ -f "$scene" ] || continue ;; esac
        calibrate 250 "$scene" "$@" || continue
        for flags in "" "--workgroup-size 32" "--workgroup-size 128" "--workgroup-size 256" \
            "--step-budget 256" "--step-budget 1024" "--step-budget 16384" "--queue-depth 1" "--queue-depth 3" \
            "--shadow-rays mixed" "--arithmetic plain" "--arithmetic exact" "--arithmetic corrected"; do
            try "$flags" "$scene" "$@"
        done
    done
}

mkdir -p "$results" || exit 2
"$gpurt" devices || exit 2
[ -n "${RACE:-}" ] || python3 -B "$(dirname "$0")/peers/scenes.py" "$race" >/dev/null ||
    echo "The race scenes are left out. Make them elsewhere with peers/scenes.py, and set RACE to their folder."

size=16x16 samples=1
measure spheres --frames 1 "$@" || exit 2
software=$(field software) usual_size=1920x1080
if [ "$software" = true ]; then
    printf '\nThis is a software driver. It proves the script, and its times say nothing about a GPU.\n'
    usual_size=96x54
fi

for part in ${PARTS:-conformance targets scenes tuning}; do
    case $part in
    conformance) conformance "$@" ;;
    targets) targets "$@" ;;
    scenes) scenes "$@" ;;
    tuning) tuning "$@" ;;
    *) echo "there is no part named $part" >&2 && exit 2 ;;
    esac
done
rm -f "$last"
exit "$worst"
