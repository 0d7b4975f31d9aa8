"""Delimited tables, whatever they hold: a corpus, annotations or terms. Start at `sniffing.sniff_table`."""
