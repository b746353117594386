"""Model versions, training, machine scores, flags and the plagiarism index."""
