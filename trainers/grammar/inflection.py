"""The inflected and derived forms of English words, checked against Brill's lexicon."""

from functools import cache
from itertools import islice
from typing import NamedTuple

from scoring.text.resources import load_english_tags, load_word_frequencies

LEXICON_SIZE = 12_000
_IRREGULAR_VERBS = """
    become,became,become begin,began,begun break,broke,broken bring,brought,brought
    build,built,built buy,bought,bought catch,caught,caught choose,chose,chosen come,came,come
    do,did,done draw,drew,drawn drink,drank,drunk drive,drove,driven eat,ate,eaten fall,fell,fallen
    feed,fed,fed feel,felt,felt fight,fought,fought find,found,found fly,flew,flown
    forget,forgot,forgotten get,got,got give,gave,given go,went,gone grow,grew,grown have,had,had
    hear,heard,heard hide,hid,hidden hold,held,held keep,kept,kept know,knew,known lead,led,led
    leave,left,left lose,lost,lost make,made,made mean,meant,meant meet,met,met pay,paid,paid
    ride,rode,ridden rise,rose,risen run,ran,run say,said,said see,saw,seen sell,sold,sold
    send,sent,sent shake,shook,shaken show,showed,shown sit,sat,sat sleep,slept,slept
    speak,spoke,spoken spend,spent,spent stand,stood,stood swim,swam,swum take,took,taken
    teach,taught,taught tell,told,told think,thought,thought throw,threw,thrown
    understand,understood,understood wake,woke,woken wear,wore,worn win,won,won write,wrote,written
"""
IRREGULAR_PLURALS = {"child": "children", "man": "men", "woman": "women", "person": "people"}
IRREGULAR_PLURALS |= {"life": "lives", "foot": "feet"}
# Each pair of endings turns one part of speech into another.
_DERIVATIONS = """
    ,ly le,ly y,ily ,ness y,iness ,ful ,al e,al ,ment t,ce t,cy e,ion ,ion e,ation y,ic ,y e,ive
    ,ive ,ity e,ity ,ous e,ing ,ance e,ence ,er ,est ed,ing ,ed
"""


class VerbForms(NamedTuple):
    base: str
    third_person: str
    past: str
    participle: str
    gerund: str


def add_s(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh", "go", "do")) else f"{word}s"


@cache
def load_verbs() -> dict[str, VerbForms]:
    """Map each form of each common verb, except "be", to all of its forms."""
    tags = load_english_tags()
    irregular = {base: rest for base, *rest in (row.split(",") for row in _IRREGULAR_VERBS.split())}
    verbs: dict[str, VerbForms] = {}
    for base in (word for word in _list_common_words() if len(word) > 2 or word in irregular):
        stems = (base + base[-1], base.removesuffix("e"), base)
        gerunds = [f"{stem}ing" for stem in stems if f"{stem}ing" in tags]
        pasts = [f"{stem}ed" for stem in (*stems, f"{base[:-1]}i")]
        past_forms = (
            irregular.get(base) or [p for p in pasts if tags.get(p, "")[:2] == "VB"][:1] * 2
        )
        if gerunds and past_forms and tags[base] in ("VB", "VBP", "NN", "VBN"):
            third_person = "has" if base == "have" else add_s(base)
            forms = VerbForms(base, third_person, past_forms[0], past_forms[1], gerunds[0])
            verbs = dict.fromkeys(forms, forms) | verbs
    return verbs


@cache
def load_number_pairs() -> dict[str, str]:
    """Map each common noun's singular to its plural, and the plural to the singular."""
    tags = load_english_tags()
    plurals = {word: add_s(word) for word in _list_common_words() if tags[word] == "NN"}
    plurals |= IRREGULAR_PLURALS
    return plurals | {plural: singular for singular, plural in plurals.items()}


@cache
def load_derivations() -> dict[str, list[str]]:
    """Map a word to related words of another part of speech, as "happy" to "happily"."""
    tags, words = load_english_tags(), set(_list_common_words())
    related: dict[str, list[str]] = {}
    for word in sorted(word for word in words if len(word) > 3):
        for old, new in (pair.split(",") for pair in _DERIVATIONS.split()):
            derived = word.removesuffix(old) + new
            if word.endswith(old) and derived in words and tags[word][:2] != tags[derived][:2]:
                related.setdefault(word, []).append(derived)
                related.setdefault(derived, []).append(word)
    return related


def _list_common_words() -> list[str]:
    tags = load_english_tags()
    words = islice(load_word_frequencies("en"), LEXICON_SIZE)
    return [word for word in words if word in tags and word.isalpha()]
