"""Term vectors, term weights and the similarity of passages."""
