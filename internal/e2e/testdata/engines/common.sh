# Sourced by the scripts beside it, which read two variables:
#   MODEL    tiny (the default), smollm2, smollm2-360m or smollm3. Engines serve it under this name.
#   CONTEXT  its window in tokens. The default is 32768, or for SmolLM2 the 8192 that it was trained on.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/engines
mkdir -p "$cache"
export DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1 PYTHONNOUSERSITE=1

model=${MODEL:-tiny}
case $model in
smollm2 | smollm2-360m) context=${CONTEXT:-8192} ;;
tiny | smollm3) context=${CONTEXT:-32768} ;;
*)
	echo "MODEL=$model is not known: use tiny, smollm2, smollm2-360m or smollm3" >&2
	exit 2
	;;
esac

# once NAME COMMAND... has the command make $cache/NAME, whose path is its last argument, unless it has done so
# before. Scripts that run side by side wait for each other, and what was left half made is made again.
once() {
	local path=$cache/$1
	shift
	mkdir -p "$(dirname "$path")"
	(
		flock 9
		[[ -e $path && -e $path.done ]] && exit
		rm -rf "$path" "$path.done"
		"$@" "$path"
		touch "$path.done"
	) 9>"$path.lock" >&2
}

# conda PACKAGE... FOLDER installs packages from conda-forge.
conda() { micromamba create -q -y -c conda-forge -p "${*: -1}" "${@:1:$#-1}"; }

# need_llama_cpp installs llama.cpp, and names its programs' folder in $llama_cpp.
need_llama_cpp() {
	once llama.cpp-9222 conda 'llama.cpp=9222=cpu*'
	llama_cpp=$cache/llama.cpp-9222/bin
}
