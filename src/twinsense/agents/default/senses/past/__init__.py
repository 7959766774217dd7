"""Finding what of the past predicts what the present does not, and giving it a slot."""
