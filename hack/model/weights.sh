#!/usr/bin/env bash
# Downloads the local model, converts it to GGUF, and prints the path of that file. It does so only once.

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/../lib.sh"

REPOSITORY=HuggingFaceTB/SmolLM2-1.7B-Instruct
REVISION=31b70e2e869a7173562077fd711b654946d38674
SUMS=$ROOT/hack/model/SHA256SUMS
QUANTIZATION=Q8_0

download() {
  local file url
  need curl
  say "Downloading $REPOSITORY (once; 3.4 GB)"
  while read -r _ file; do
    url=${HF_ENDPOINT:-https://huggingface.co}/$REPOSITORY/resolve/$REVISION/$file
    curl -fsSL --connect-timeout 20 --retry 3 -o "$file" "$url" || die "could not fetch $url; HF_ENDPOINT can name a mirror"
  done <"$SUMS"
  sha256sum --check --quiet "$SUMS" || die "the download of $REPOSITORY does not match $SUMS"
}

# import OLLAMA converts the weights in this directory, and prints the path of the result.
# Only Ollama's server can convert, so this starts one.
import() {
  ip link set lo up
  "$1" serve &>ollama.log &
  for _ in {1..120}; do
    "$1" list &>/dev/null && break
    sleep 0.5
  done
  echo "FROM ." >Modelfile
  "$1" create model &>>ollama.log && "$1" show --modelfile model | sed -n 's/^FROM //p'
}

convert() {
  local dir=$1 ollama quantize converted
  ollama=$("$ROOT/hack/tool.sh" --path ollama)
  quantize=$("$ROOT/hack/tool.sh" --path llama-quantize)
  need iproute2:ip
  mkdir -p "$dir/work/weights" && cd "$dir/work/weights"
  download
  say "Converting the model to GGUF (once; a few minutes)"
  # In these namespaces the server reaches no network, and ends with the shell.
  converted=$(unshare --net --pid --fork --kill-child --mount-proc env -i PATH="$PATH" HOME="$dir/work" OLLAMA_NO_CLOUD=1 \
    bash -c "set -o pipefail; $(declare -f import); import \"\$1\"" - "$ollama") || die "could not convert the model; see $PWD/ollama.log"
  # Ollama does not recognise how this model splits text into words, so that is set here.
  "$quantize" --override-kv tokenizer.ggml.pre=str:smollm "$converted" "$dir/model.gguf" "$QUANTIZATION" &>quantize.log ||
    die "could not quantize the model; see $PWD/quantize.log"
  cd "$dir" && rm -r work
}

dir=$(cached "model-$QUANTIZATION-$(digest <"$SUMS")" convert)
echo "$dir/model.gguf"
