"""Learning how a model errs from a few gold labels, and correcting its other labels."""
