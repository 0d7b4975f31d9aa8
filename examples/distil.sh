#!/usr/bin/env bash
# From a few labels and much raw text to a tiny exported tagger, by way of a large teacher.
# After an interruption, the same command goes on.
set -euo pipefail
if [ $# -ne 4 ]; then
    echo "Usage: [TEACHER=MODEL] [STUDENT=MODEL] [TERMS=FILE] [EPOCHS=N] distil.sh LABELS TEST_LABELS RAW_TEXT OUTPUT_FOLDER" >&2
    exit 2
fi
labels=$1
test=$2
text=$3
out=$4
teacher=${TEACHER:-distilbert/distilbert-base-uncased}
student=${STUDENT:-google/bert_uncased_L-2_H-128_A-2}
terms=(${TERMS:+--terms "$TERMS"})
epochs=(${EPOCHS:+--epochs "$EPOCHS"})

maskmill-train ner-check "$test" > /dev/null  # A bad file should be found now, and not at the end.
maskmill-train ner-train --model "$teacher" --train "$labels" --output "$out/teacher" "${epochs[@]}"
maskmill-train export --model "$out/teacher" --output "$out/teacher-export" --int8 --overwrite

if [ ! -f "$out/labelled/manifest.json" ]; then
    maskmill-data label --model "$out/teacher-export" "${terms[@]}" --input "$text" --decontaminate "$test" \
        --tokenizer "$student" --output "$out/labelled"
fi

maskmill-train ner-train --model "$student" --train "$labels" "$out/labelled" "${terms[@]}" \
    --output "$out/student" "${epochs[@]}"
maskmill-train export --model "$out/student" --output "$out/export" --int8 --overwrite

echo "The student on $test, against its teacher:"
maskmill-train ner-eval --model "$out/export" --against "$out/teacher-export" --data "$test" --html "$out/mistakes.html"
