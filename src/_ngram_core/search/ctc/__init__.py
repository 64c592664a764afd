"""CTC prefix beam search, and the scorers of the text that it builds."""
