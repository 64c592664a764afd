"""Types, buffers and intrinsics that every stage uses."""
