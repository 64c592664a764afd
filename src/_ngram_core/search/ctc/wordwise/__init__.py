"""The search behind the pyctcdecode layer, which scores and prunes by that package's rules."""
