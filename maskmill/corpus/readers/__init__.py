"""The readers of corpus formats, one module for each."""

# The module and class for each --format. A file goes to the first that recognizes it.
FORMATS = {
    "parquet": "parquet:ParquetReader",
    "arrow": "arrow:ArrowReader",
    "wet": "wet:WetReader",
    "mbox": "mail:MboxReader",
    "eml": "mail:EmlReader",
    "wikiextractor": "wikiextractor:WikiextractorReader",
    "json": "json_array:JsonArrayReader",
    "jsonl": "json_lines:JsonLinesReader",
    "wikitext": "wikitext:WikitextReader",
    "pubtator": "pubtator:PubtatorReader",
    "html": "html:HtmlReader",
    "csv": "table:TableReader",
    "tsv": "table:TableReader",
    "text": "text:TextReader",
}
