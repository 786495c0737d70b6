"""Finding what would give the owner's network away. Nothing found is ever resolved."""
