"""The kind of a rubric trait, which selects its prior, and its inference from the trait's name."""

import re
import unicodedata

# "none" is a holistic trait, or one that spans several kinds.
TRAIT_KINDS = ("content", "organisation", "language", "mechanics", "none")

# Word prefixes in the supported languages, in lower case and without diacritics.
_PREFIXES_BY_KIND = {
    "content": """
        content idea idee evidence argument claim thesis these tesis reasoning analy analis develop
        desarroll svilupp desenvolv elaborat support detail focus purpose adherence relevan
        understanding comprehension knowledge counter insight inhalt conten conteudo
    """,
    "organisation": """
        organi structur struktur estructur estrutur struttur cohes coher koha coes coer paragraph
        transition sequenc introduction conclusion aufbau gliederung
    """,
    "language": """
        language langue lengua lingua sprach style stil estilo voice tone vocab wortschatz lexi
        lessic word diction phras syntax sintax sintass sentence satzbau fluency expression
        ausdruck register sociolinguistic gramm gramat usage
    """,
    "mechanics": """
        mechanic convention spelling punctuat ponctuat puntuac pontuac puntegg capitali orthogra
        ortogra rechtschreib zeichensetzung spag gps proofread editing
    """,
}
_KIND_PATTERNS = {
    kind: re.compile(rf"(?<![a-z])(?:{'|'.join(prefixes.split())})")
    for kind, prefixes in _PREFIXES_BY_KIND.items()
}
_HOLISTIC_PATTERN = re.compile(r"(?<![a-z])(?:overall|holistic|total|gesamt|global)")
# "Sentence structure" is syntax, although "structure" alone is organisation.
_SENTENCE_STRUCTURE_PATTERN = re.compile(r"(?:sentence|grammatical)[^a-z]*structure")


def infer_trait_kind(name: str) -> str:
    """Return the member of `TRAIT_KINDS` that the words of `name` indicate.

    The result is "none" if they indicate no kind or several. The exception is language with
    mechanics, as in "Grammar and spelling", which is mechanics.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    folded = unicodedata.normalize("NFKD", spaced.casefold()).encode("ascii", "ignore").decode()
    folded = _SENTENCE_STRUCTURE_PATTERN.sub("syntax", folded)
    if _HOLISTIC_PATTERN.search(folded):
        return "none"
    kinds = {kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(folded)}
    if kinds == {"language", "mechanics"}:
        return "mechanics"
    return kinds.pop() if len(kinds) == 1 else "none"
