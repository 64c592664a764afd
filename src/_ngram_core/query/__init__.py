"""The scorer contract, the calls that are built on it, and a folder for each kind of model."""
