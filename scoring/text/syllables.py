"""Syllable counts from spelling."""

import re

VOWEL_RUN = re.compile("[aeiouyàáâãäèéêëìíîïòóôõöùúûüœæ]+")
SILENT_ENDING = {
    "en": re.compile(
        r"(?:[^aeiouyl]|[aeiouyl]l|[gq]u)e$"  # make, while, league; not table
        r"|(?:[^aeiouytdlr]|[aeiouylr][lr])ed$"  # walked, pulled; not wanted, sacred
        r"|(?:[^aeiouyscgxzhl]|[aeiouy]l|th)es$"  # makes, miles; not horses
        r"|[aeiouy][^aeiouy]{1,2}e(?:ly|ful|less|ments?|ness|thing|times?|what|where|body)$"
    ),
    "fr": re.compile(r"(?:[^aeiouyéè]|[gq]u)es?$"),
}
TWO_SYLLABLE_RUN = {
    "en": re.compile(
        r"[^ctsg]ia|[^ctsgnlxh]io|iu|[^gq]ua|eo[^pu]|iet|idea|creat(?!u)"  # radio, quiet, create
        r"|(?:[aeiouy]ing|[^t]ier|iest|sm|[sd]n't)$"  # being, happier, prism, didn't
    ),
    "es": re.compile("[aeoáéó][aeoíú]|[íú][aeo]"),
    "it": re.compile("[aeo][aeo]"),
    "pt": re.compile("[eo][aeo]|[aeou]í|[aeoi]ú|^[^aeiouáéíóúq]+[iu][ao]s?$"),
}


def count_syllables(word: str, language: str) -> int:
    """Estimate the syllable count of a lower-case `word` from its vowel runs. The minimum is 1."""
    count = len(VOWEL_RUN.findall(word))
    if (silent := SILENT_ENDING.get(language)) and silent.search(word.removesuffix("'s")):
        count -= 1
    if split := TWO_SYLLABLE_RUN.get(language):
        count += len(split.findall(word))
    return max(count, 1)
