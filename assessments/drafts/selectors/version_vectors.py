"""Version vectors order the texts that editors send, independently of their order of arrival.

A vector maps each editor (one page load) that contributed to a text to its count of edits.
"""

type VersionVector = dict[str, int]


def includes_edits(vector: VersionVector, other: VersionVector) -> bool:
    """Return True if `vector` equals or descends from `other`. An empty one matches nothing."""
    return bool(other) and all(vector.get(editor, 0) >= count for editor, count in other.items())
