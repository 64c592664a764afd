"""The compiled core of ngram_fast. Private: its names may change in any release."""
