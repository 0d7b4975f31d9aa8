"""Running a tagger: word features, windows, decoders and exports."""
