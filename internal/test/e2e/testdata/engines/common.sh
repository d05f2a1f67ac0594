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

# need_llama_cpp installs llama.cpp, and sets $llama_cpp to its programs' folder and $llama_flags for the model.
need_llama_cpp() {
	once llama.cpp-9222 conda 'llama.cpp=9222=cpu*'
	llama_cpp=$cache/llama.cpp-9222/bin
	llama_flags=(--offline --no-ui --threads 1 --cache-ram 512 --jinja --metrics)
	# This build uses no AVX, so a cache of half floats costs it more to convert than to read.
	[[ $model != smollm2 ]] || llama_flags+=(--cache-type-k f32 --cache-type-v f32)
}

# python_env REQUIREMENTS PACKAGE... FOLDER installs conda-forge's packages, among them PyTorch
# for the CPU, which PyPI lacks, and then exactly the requirements.
python_env() {
	local folder=${*: -1}
	conda 'numpy<2.4' uv=0.12.21 "${@:2}"
	"$folder/bin/uv" pip install -q --system-certs --python "$folder/bin/python" --no-deps -r "$1"
}

# vllm_environment keeps either vLLM offline, on loopback and on one thread, and sets $vllm_flags for the model.
vllm_environment() {
	export VLLM_NO_USAGE_STATS=1 HF_HUB_OFFLINE=1 VLLM_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo
	export VLLM_CACHE_ROOT=$cache/vllm-cache OMP_NUM_THREADS=1 TORCHDYNAMO_DISABLE=1
	vllm_flags=(--served-model-name "$model" --dtype float32 --max-model-len "$context"
		--worker-cls cpu_worker.Worker --enforce-eager --compilation-config '{"custom_ops":["none"]}'
		--enable-prefix-caching --enable-prompt-tokens-details --enable-auto-tool-choice --tool-call-parser hermes)
	[[ $model == smollm2* ]] || vllm_flags+=(--reasoning-parser qwen3)
	case $model in # GiB of KV cache, enough for one full window
	tiny) export VLLM_CPU_KVCACHE_SPACE=1 ;;
	smollm2) export VLLM_CPU_KVCACHE_SPACE=2 ;;
	*) export VLLM_CPU_KVCACHE_SPACE=5 ;;
	esac
}
