"""Generated errors. Each function lists the edits of its kind that are possible at one word."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from random import Random

from scoring.feedback.confusions import find_neighbours, load_confusions
from scoring.feedback.error_detector import NO_ERROR
from trainers.grammar.inflection import load_derivations, load_number_pairs, load_verbs
from trainers.grammar.sentences import Sentence, Word

ARTICLES = ("a", "an", "the")
PREPOSITIONS = ("in", "on", "at", "to", "for", "of", "with", "from", "about", "by")
BE_FORMS = ("is", "are", "was", "were", "am", "be", "been")
SUBJECTS = ("i", "we", "they", "he", "she", "it", "you", "there")
DETERMINER_TAGS = ("DT", "PRP$", "JJ", "CD", "POS", "JJS", "JJR")
_VERB_CONTEXT_TAGS = ("PRP", "MD", "TO", "NNS", "WP", "WDT", "RB")
_AGREEMENT_PAIRS = "is,are was,were has,have does,do doesn't,don't isn't,are wasn't,were am,is"
_DETERMINER_PAIRS = "this,these that,those much,many another,other every,all less,fewer"
_WRONG_WORDS = """
    who,which which,what that,what i,me they,them their,them their,they we,us he,him his,he my,me
    our,us it,they them,it than,then than,that as,like as,than make,do makes,does made,did say,tell
    said,told teach,learn good,well very,too so,such no,not any,some other,others most,almost
    more,most better,best how,what while,during since,for although,despite because,why there,it
    have,are has,is anything,nothing when,where own,self many,lot everyone,every people,peoples
"""


@dataclass(frozen=True)
class Edit:
    """Replaces `deleted_count` words by `texts`. With no `texts`, the next word gets `label`."""

    label: str
    texts: tuple[str, ...]
    deleted_count: int = 1


type EditLister = Callable[[Word, Word, Word], Iterator[Edit]]


def list_article_omissions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if word.lower in ARTICLES and after.tag != "NNS":
        yield Edit("missing-article", ())


def list_article_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    is_bare = before.tag not in (*DETERMINER_TAGS, "NN") and before.lower not in BE_FORMS
    if is_bare and (word.tag == "NNS" or (word.tag == "JJ" and after.tag == "NNS")):
        yield Edit("article", ("a",), 0)
    if is_bare and word.tag in ("NN", "PRP$", "DT") and before.tag != "MD":
        yield from (Edit("article", (article,), 0) for article in ("the", "a"))
    if before.lower in BE_FORMS and word.tag == "JJ" and after.tag[:2] != "NN":
        yield Edit("article", ("a",), 0)
    if word.lower in ("a", "an"):
        yield Edit("article", ("an" if word.lower == "a" else "a",))
    if word.lower == "the" and after.tag in ("NNS", "JJS"):
        yield Edit("article", ("a",))


def list_preposition_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if word.lower in PREPOSITIONS:
        yield from (Edit("preposition", (other,)) for other in PREPOSITIONS if other != word.lower)
    elif _is_verb(Word(""), before) and word.tag in ("DT", "PRP", "PRP$", "NNS"):
        yield from (Edit("extra-word", (other,), 0) for other in PREPOSITIONS)


def list_agreement_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if before.tag in ("MD", "TO"):
        return
    if others := _parse_pairs(_AGREEMENT_PAIRS).get(word.lower):
        yield Edit("agreement", others[:1])
    elif _is_verb(before, word) and (forms := load_verbs()[word.lower])[:2].count(word.lower):
        is_base = word.lower == forms.base
        yield Edit("agreement", (forms.third_person if is_base else forms.base,))


def list_verb_form_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if word.lower in BE_FORMS:
        others = ("is", "are", "being") if word.lower in ("be", "been") else ("be", "being", "been")
        yield from (Edit("verb-form", (other,)) for other in others)
    elif _is_verb(before, word):
        forms = load_verbs()[word.lower]
        is_governed = before.tag in ("MD", "TO") or word.tag in ("VBG", "VBN")
        # A change between the present and the past usually leaves a lone sentence grammatical.
        candidates = (*forms, forms.base) if is_governed else (forms.gerund,)
        yield from (Edit("verb-form", (other,)) for other in candidates if other != word.lower)
        if forms.past != forms.participle and word.lower == forms.past:
            yield Edit("verb-form", (forms.participle,))
        if word.tag == "VBG" and before.tag == "IN":
            yield Edit("verb-form", ("to", forms.base))
        if word.lower == forms.base and before.tag in ("PRP", "NNS"):
            yield Edit("verb-form", ("am" if before.lower == "i" else "are", forms.base))
    if word.lower == "to" and after.tag == "VB":
        yield Edit("verb-form", ("for", after.lower), 2)


def list_number_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    is_free = before.lower == "the" or before.tag == "PRP$"
    if word.tag in ("NN", "NNS") and not _is_verb(before, word):
        is_constrained = not is_free or after.lower in _parse_pairs(_AGREEMENT_PAIRS)
        if is_constrained and (other := load_number_pairs().get(word.lower)):
            yield Edit("agreement" if is_free else "one-or-many", (other,))
    elif after.tag in ("NN", "NNS"):
        others = _parse_pairs(_DETERMINER_PAIRS).get(word.lower, ())
        yield from (Edit("one-or-many", (other,)) for other in others)


def list_word_form_errors(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if word.tag[:2] in ("NN", "JJ", "RB", "VB"):
        yield from (Edit("word-form", (other,)) for other in load_derivations().get(word.lower, ()))


def list_omissions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    is_subject = word.lower in SUBJECTS and after.tag[:2] in ("VB", "MD")
    is_relative = word.lower in ("who", "which", "that") and after.tag[:2] in ("VB", "MD")
    is_auxiliary = word.lower in ("do", "does", "did", "have", "has") and after.tag in ("RB", "VBN")
    is_linking = word.lower in (*BE_FORMS, *PREPOSITIONS, "as", "than")
    if is_subject or is_relative or is_auxiliary or is_linking:
        yield Edit("missing-word", ())


def list_insertions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    extras: tuple[str, ...] = ()
    if word.tag == "JJR" or (word.tag == "JJS" and word.lower != "most"):
        extras = ("more", "most", "very")
    elif before.tag == "MD":
        extras = ("to", "be", "can")
    elif before.tag in ("NN", "NNS") and word.lower in BE_FORMS:
        extras = ("it", "they", "are", "is")
    elif before.tag in ("PRP", "NNS", "NN") and word.tag in ("VBZ", "VBD", "MD"):
        extras = ("is", "was", "it")
    elif before.lower in ("because", "despite", "although", "most", "many", "every", "some"):
        extras = ("of", "that") if word.lower != "of" else ()
    elif word.lower in PREPOSITIONS or word.lower in ("that", "how", "what", "home", "there"):
        extras = ("of", "in", "to", "the", "is")
    yield from (Edit("extra-word", (extra,), 0) for extra in extras)


def list_transpositions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    is_open_order = "RB" in (word.tag, after.tag) or word.tag == after.tag
    if word.text.isalpha() and after.text.islower() and not is_open_order:
        yield Edit("word-order", (after.text, word.text if word.text == "I" else word.lower), 2)


def list_wrong_words(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    yield from (Edit("wrong-word", (o,)) for o in _parse_pairs(_WRONG_WORDS).get(word.lower, ()))


def list_confusions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    yield from (Edit("confused-word", (other,)) for other in load_confusions().get(word.lower, ()))


def list_typing_slips(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    if len(word.text) > 3 and word.text.islower():
        yield from (Edit("confused-word", (other,)) for other in _find_slips(word.text))


def list_comma_omissions(before: Word, word: Word, after: Word) -> Iterator[Edit]:
    # These commas end an opening word, phrase or clause. Others are often optional.
    follows_opening = before.text.istitle() or before.lower in ("example", "instance", "hand")
    precedes_subject = after.lower in SUBJECTS or after.tag in ("DT", "PRP$")
    if word.text == "," and before.tag and (follows_opening or precedes_subject):
        yield Edit("missing-comma", ())


# The relative frequency of each kind of error.
EDIT_WEIGHTS: dict[EditLister, float] = {
    list_article_omissions: 10,
    list_article_errors: 7,
    list_preposition_errors: 10,
    list_agreement_errors: 12,
    list_verb_form_errors: 13,
    list_number_errors: 12,
    list_word_form_errors: 7,
    list_omissions: 10,
    list_insertions: 6,
    list_transpositions: 4,
    list_wrong_words: 5,
    list_confusions: 8,
    list_typing_slips: 5,
    list_comma_omissions: 20,
}


def corrupt_sentence(sentence: Sentence, rng: Random) -> Sentence:
    """Return `sentence` with one more error, at least two words from any other, if one fits."""
    padded = [Word(""), *sentence]
    indices = [
        index
        for index in range(len(sentence) - 1)
        if all(word.label == NO_ERROR for word in sentence[max(index - 2, 0) : index + 4])
    ]
    for list_edits in rng.choices(list(EDIT_WEIGHTS), list(EDIT_WEIGHTS.values()), k=10):
        options = [
            (index, edits)
            for index in indices
            if (edits := list(list_edits(*padded[index : index + 3])))
        ]
        if options:
            index, edits = rng.choice(options)
            return _apply_edit(sentence, index, rng.choice(edits))
    return sentence


def _apply_edit(sentence: Sentence, index: int, edit: Edit) -> Sentence:
    tail = [Word(text, label=edit.label) for text in edit.texts]
    tail += sentence[index + edit.deleted_count :]
    tail[0] = replace(tail[0], label=edit.label)
    if not index:
        if not edit.deleted_count and tail[1].text != "I":
            tail[1] = replace(tail[1], text=tail[1].lower)
        tail[0] = replace(tail[0], text=tail[0].text.capitalize())
    return sentence[:index] + [replace(w, text="I") if w.text == "i" else w for w in tail]


def _is_verb(before: Word, word: Word) -> bool:
    if word.lower not in load_verbs() or before.tag in DETERMINER_TAGS:
        return False
    return word.tag.startswith("VB") or before.tag in _VERB_CONTEXT_TAGS


@cache
def _find_slips(word: str) -> list[str]:
    return find_neighbours(word, min_zipf=2.5)


@cache
def _parse_pairs(listing: str) -> dict[str, tuple[str, ...]]:
    """Map each word of the comma-separated pairs in `listing` to its partners."""
    partners: dict[str, tuple[str, ...]] = {}
    for first, second in (pair.split(",") for pair in listing.split()):
        partners[first] = (*partners.get(first, ()), second)
        partners[second] = (*partners.get(second, ()), first)
    return partners
