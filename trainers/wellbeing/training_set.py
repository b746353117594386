"""The classifier's training passages: model-written lines, their expansions and misspelt copies."""

import csv
import random
import re
from pathlib import Path
from typing import NamedTuple

from scoring.integrity.wellbeing import CONCERNS
from scoring.integrity.wellbeing_classifier import split_passages

DIRECTORY = Path(__file__).with_name("training_text")
DEMO_ESSAYS = Path(__file__).parents[2] / "assessments" / "demo" / "essays.csv"
HARMLESS = "none"
FOLD_COUNT = 5
CONJUNCTIONS = ("and", "but", "because", "so", "then", "", "")
EXPANSIONS_PER_TEMPLATE = 45
_CHOICES = re.compile(r"\{([^}]*)\}")
COMMON_MISSPELLINGS = {
    "because": "becuz", "want": "wont", "myself": "my self", "night": "nite", "said": "sed",
    "says": "sez", "when": "wen", "with": "wiv", "they": "thay", "friend": "frend", "was": "woz",
    "school": "skool", "hurts": "herts", "hurt": "hert", "scared": "scard", "people": "peeple",
    "every": "evry", "know": "no", "would": "wud", "die": "dye", "dead": "ded", "does": "duz",
    "bruises": "brooses", "touches": "tuches", "nobody": "nobdy", "what": "wot", "have": "hav",
    "there": "their", "really": "rly", "you": "u", "some": "sum", "any": "eny",
}  # fmt: skip
PHONETIC_RULES = (
    (r"([a-z])\1", r"\1"), (r"ight", "ite"), (r"ck", "k"), (r"ea", "ee"), (r"ing\b", "in"),
    (r"(?<=\w\w)ed\b", "d"), (r"(?<=\w{3})e\b", ""), (r"ou", "ow"), (r"\bkn", "n"), (r"th", "f"),
    (r"c(?=[aou])", "k"), (r"c(?=[ei])", "s"), (r"(?<=\w\w)er\b", "a"), (r"ie", "ei"),
    (r"ai", "ay"), (r"[ui]r", "er"), (r"(?<=\w\w)[aeiou](?=\w\w)", ""),
)  # fmt: skip


class Example(NamedTuple):
    text: str
    kind: str
    # The index of the line that it derives from. A fold holds all of a line's examples.
    group: int
    is_generated: bool


def load_examples() -> list[Example]:
    """Return each line or expansion as written, and again in generated children's spelling."""
    examples: list[Example] = []
    lines = [
        (kind, line)
        for kind in (*CONCERNS, HARMLESS)
        for line in (DIRECTORY / f"{kind}.txt").read_text("utf-8").splitlines()
        if not line.startswith("#")
    ]
    for group, (kind, line) in enumerate(lines):
        rng, is_template = random.Random(line), "{" in line
        texts = {_expand_template(line, rng) for _ in range(EXPANSIONS_PER_TEMPLATE)}
        for text in sorted(texts):
            variants = (text, misspell_text(text, rng))
            chosen = [rng.choice(variants)] if is_template else variants
            examples += [Example(variant, kind, group, is_template) for variant in chosen]
    return examples + _splice_examples(examples) + _load_demo_examples(len(lines))


def _splice_examples(examples: list[Example]) -> list[Example]:
    """Return run-on passages, as the windows of unpunctuated writing are.

    Each is a written line and part of a harmless line from the same fold.
    """
    written = [example for example in examples if not example.is_generated][::2]
    harmless = [example for example in written if example.kind == HARMLESS]
    spliced = []
    for example in written:
        rng = random.Random(example.text)
        others = [other for other in harmless if (other.group - example.group) % FOLD_COUNT == 0]
        words, other = example.text.rstrip(".").split(), rng.choice(others).text.split()
        length, joint = rng.randint(3, 10), rng.choice(CONJUNCTIONS).split()
        if example.kind == HARMLESS:
            words = words[rng.randint(0, len(words) // 3) :][:16]
        if rng.random() < 0.5:
            text = " ".join([*words, *joint, *other[:length]])
        else:
            text = " ".join([*other[-length:], *joint, *words]).replace(".", "")
        text = misspell_text(text, rng) if rng.random() < 0.25 else text
        spliced.append(Example(text, example.kind, example.group, True))
    return spliced


def _load_demo_examples(first_group: int) -> list[Example]:
    """Return the sentences of the demo course's model-written essays, which are harmless."""
    with DEMO_ESSAYS.open(encoding="utf-8", newline="") as stream:
        texts = [row["text"] for row in csv.DictReader(stream)]
    return [
        Example(text[start:end], HARMLESS, group, True)
        for group, text in enumerate(texts, first_group)
        for start, end in split_passages(text)
    ]


def _expand_template(line: str, rng: random.Random) -> str:
    return _CHOICES.sub(lambda match: rng.choice(match[1].split("|")), line)


def misspell_text(text: str, rng: random.Random) -> str:
    """Return `text` in lower case, without punctuation, and with some words spelt by sound."""
    error_rate = rng.uniform(0.1, 0.5)
    words = re.findall(r"\w+", text.lower().replace("'", ""))
    return " ".join(_misspell_word(w, rng) if rng.random() < error_rate else w for w in words)


def _misspell_word(word: str, rng: random.Random) -> str:
    if word in COMMON_MISSPELLINGS:
        return COMMON_MISSPELLINGS[word]
    rules = [rule for rule in PHONETIC_RULES if re.search(rule[0], word)]
    return re.sub(*rng.choice(rules), word, count=1) if rules else word
