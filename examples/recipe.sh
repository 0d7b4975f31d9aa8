#!/usr/bin/env bash
# Adapts a public encoder to your text, fine-tunes a tagger on it, scores that, and tags new text.
# If DOMAIN_TEXT is a folder, each text file in it is one article. DOCUMENTS overrides that, like --documents.
# Whole articles are held out. GENERAL names ordinary text, which is mixed in and scored beside the domain's.
# After an interruption, the same command resumes.
set -euo pipefail
if [ $# -ne 7 ]; then
    echo "Usage: [GENERAL=TEXT] [STEPS=1000] [SEED=0] recipe.sh MODEL DOMAIN_TEXT TRAIN DEV TEST NEW_TEXT OUTPUT_FOLDER" >&2
    exit 2
fi
model=$1 text=$2 train=$3 dev=$4 test=$5 new_text=$6 out=$7 seed=${SEED:-0}

for file in "$train" "$dev" "$test"; do  # A bad file should be found now, not after pre-training.
    maskmill-train ner-check "$file" > /dev/null
done
[ -r "$new_text" ] || { echo "error: can't read $new_text, which should hold a text a line." >&2; exit 2; }
build() {
    local folder=$1
    shift
    [ -f "$folder/manifest.json" ] || maskmill-data build --output "$folder" --tokenizer "$model" --pack "$@"
}
[ -d "$text" ] && documents=file || documents=auto
build "$out/data" --input "$text" --documents "${DOCUMENTS:-$documents}" --dedup near --validation-fraction 0.05
data=("$out/data")
if [ -n "${GENERAL:-}" ]; then
    build "$out/general" --input "$GENERAL"
    data+=("$out/general" --weights 3 1)
fi

# This shows each dataset's held-out perplexity before the first step, and as it goes.
maskmill-train pretrain --model "$model" --data "${data[@]}" --output "$out/bert" --steps "${STEPS:-1000}" --remask

tagger=$out/ner-$seed
maskmill-train ner-train --model "$out/bert/model" --train "$train" --dev "$dev" --output "$tagger" --seed "$seed"
echo "On $test:"
maskmill-train ner-eval --model "$tagger/model" --data "$test"
maskmill-train ner-tag --model "$tagger/model" "$new_text" > "$out/entities.jsonl"
echo "The entities of $new_text are in $out/entities.jsonl"
