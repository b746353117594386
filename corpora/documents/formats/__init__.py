"""A module per document format, each with `extract_text(name, data, builder)`."""
