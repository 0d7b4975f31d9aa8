"""Presidio's analyzer with its defaults, on a JSON list of texts. Writes its spans and its CPU seconds."""

import json
import sys
import time
from pathlib import Path

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

# Its rule for e-mail addresses would download a list of suffixes. This uses the list in the package.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

texts = json.loads(Path(sys.argv[1]).read_text())
analyzer = BatchAnalyzerEngine(AnalyzerEngine())
analyzer.analyze_iterator(["Ann Lee, ann@example.org, 415-555-0132"], "en")  # It loads some parts late.
started = time.process_time()
results = analyzer.analyze_iterator(texts, "en", batch_size=8)
seconds = time.process_time() - started
spans = [[(result.start, result.end) for result in of_text] for of_text in results]
Path(sys.argv[2]).write_text(json.dumps({"spans": spans, "seconds": seconds}))
