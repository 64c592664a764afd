"""The estimators. Each maps a table of counts to a table that can be scored."""
