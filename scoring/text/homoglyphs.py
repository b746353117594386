"""Normalisation of homoglyphs and invisible characters in tokens."""

import re
import unicodedata

# The contents of a regular-expression class of zero-width characters.
INVISIBLE = (
    "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufe00-\ufe0f"
    "\ufeff\U000e0000-\U000e01ef"
)
SOFT_HYPHEN = "\u00ad"

_CYRILLIC, _AS_CYRILLIC = "аеорсухАВЕКМНОРСТХУ", "aeopcyxABEKMHOPCTXY"
_GREEK, _AS_GREEK = "οΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "oABEZHIKMNOPTYX"
_EXACT_HOMOGLYPHS = str.maketrans(
    _CYRILLIC + _GREEK + "іјѕһԁԛԝӏүІЈЅԚԜӀҮ" + "ϲϳϹ" + "օսոհզց" + "ɑɡǀ" + "ᎪᏴᏟᎠᎬᏀᎻᎫᏦᏞᎷᏢᏚᎢᏙᎳᏃ",
    _AS_CYRILLIC + _AS_GREEK + "ijshdqwlyIJSQWIY" + "cjC" + "ounhqg" + "agl" + "ABCDEGHJKLMPSTVWZ",
)
# These are homoglyphs only next to Latin letters. Alone they are symbols or words.
_APPROXIMATE_HOMOGLYPHS = _EXACT_HOMOGLYPHS | str.maketrans(
    "αεικνρτυχωγηкпгтмнвьѵ", "aeikvptuxwynknrtmhbbv"
)
_FROM_LATIN = (str.maketrans(_AS_CYRILLIC, _CYRILLIC), str.maketrans(_AS_GREEK, _GREEK))

# The Hangul fillers are blank, though Unicode counts them as letters.
_INVISIBLE_RUN = re.compile(f"[{INVISIBLE}\u115f\u1160\u3164\uffa0]+")
_LATIN = re.compile("[A-Za-zÀ-ɏḀ-ỿ]")
_NOT_LATIN = re.compile(r"[^\W\d_A-Za-zÀ-ɏḀ-ỿ]")
# Persian, Thai and the Indic scripts need joiners and zero-width spaces. These alphabets do not.
_ALPHABETIC = re.compile("[A-Za-zÀ-ԯḀ-ỿ]")
_MATHEMATICAL = re.compile("[\U0001d400-\U0001d6a3]")
_FULL_WIDTH = re.compile("[Ａ-Ｚａ-ｚ]")
# A formula has a letter or two in mathematical type; more than that is a word.
_MAX_FORMULA_LETTERS = 2


def deobfuscate_token(token: str) -> tuple[str, bool]:
    """Return the visually equivalent form of `token`, and whether it was obfuscated."""
    visible = _INVISIBLE_RUN.sub("", token)
    # NFKC would map the lunate sigma, a homoglyph of "c", to a letter that is not one.
    normalized = unicodedata.normalize("NFKC", visible.replace("ϲ", "с"))
    canonical, is_mixed_script = _unify_script(normalized)
    return canonical, is_mixed_script or _has_styled_letters(visible) or _has_inner_invisibles(
        token, canonical
    )


def _unify_script(word: str) -> tuple[str, bool]:
    """Return `word` in a single script if possible, and whether a mix of scripts was replaced."""
    if not _NOT_LATIN.search(word):
        return word, False
    if not _LATIN.search(word):
        # Some Russian words consist only of homoglyphs, so these are normalised but not reported.
        latin = word.translate(_EXACT_HOMOGLYPHS)
        return word if _NOT_LATIN.search(latin) else latin, False
    # Science attaches Greek letters to capitals and to single letters: TNFα, hν.
    is_symbol = sum(letter.isascii() and letter.islower() for letter in word) < 2 and (
        word[:2].isupper() or len(word) < 3
    )
    latin = word.translate(_EXACT_HOMOGLYPHS if is_symbol else _APPROXIMATE_HOMOGLYPHS)
    if not _NOT_LATIN.search(latin):
        return latin, True
    for table in _FROM_LATIN if not is_symbol else ():
        if not _LATIN.search(native := word.translate(table)):
            return native, True
    return word, False


def _has_styled_letters(word: str) -> bool:
    """Return True if `word` is in mathematical letters, or mixes Latin with styled letters.

    A word that is entirely full-width is normal input from an East Asian keyboard.
    """
    if len(_MATHEMATICAL.findall(word)) > _MAX_FORMULA_LETTERS:
        return True
    return bool(_LATIN.search(word) and (_FULL_WIDTH.search(word) or _MATHEMATICAL.search(word)))


def _has_inner_invisibles(token: str, canonical: str) -> bool:
    """Return True if `token` has invisible characters inside it, other than for hyphenation."""
    if not _ALPHABETIC.match(canonical):
        return False
    inner_runs = [
        match.group()
        for match in _INVISIBLE_RUN.finditer(token)
        if match.start() > 0 and match.end() < len(token)
    ]
    return any(gap != SOFT_HYPHEN for gap in inner_runs) or len(inner_runs) * 2 > len(canonical)
