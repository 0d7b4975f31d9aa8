#!/usr/bin/env bash
# From raw text to an exported tagger in a few minutes, with no download. Usage: demo.sh OUTPUT_FOLDER
set -euo pipefail
here=$(dirname "$0") out=${1:?Usage: demo.sh OUTPUT_FOLDER}
show() { printf '\n$ %s\n' "$*" >&2; "$@"; }

mkdir -p "$out"
python "$here/docstrings.py" > "$out/text.jsonl"
show maskmill-data vocab --input "$out/text.jsonl" --output "$out/vocab" --size 3000 --overwrite
show maskmill-data build --input "$out/text.jsonl" --output "$out/data" --tokenizer "$out/vocab" \
    --sequence-length 32 --validation-fraction 0.05 --overwrite
show maskmill-data inspect "$out/data" --examples 2 --html "$out/data.html"
show maskmill-train pretrain --data "$out/data" --output "$out/bert" --model modern-tiny --steps 500
show maskmill-train fill-mask --model "$out/bert/model" 'Return true if the [MASK] is empty.'
show maskmill-train ner-train --model "$out/bert/model" --output "$out/ner" --batch-size 16 \
    --train "$here/sample/train.conll" --dev "$here/sample/dev.conll"
show maskmill-train export --model "$out/ner/model" --output "$out/export" --int8 --overwrite
echo 'The json module raises ValueError when the string is empty.' |
    show maskmill-train ner-tag --model "$out/export"
