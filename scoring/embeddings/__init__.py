"""Vector representations of text: LSA spaces and the sentence encoder."""
