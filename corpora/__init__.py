"""File readers, and storage for corpora and their semantic spaces."""
