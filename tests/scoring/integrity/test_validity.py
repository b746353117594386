"""Tests of excluded spans and validity flags."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring import archive
from scoring.integrity.kinds import KINDS
from scoring.integrity.validity import ValidityChecker
from scoring.task import Markup, Task
from scoring.text.analysis import analyse_text
from scoring.text.languages import LANGUAGES
from tests.support.demo_essays import (
    ESSAY,
    GERMAN,
    OFF_TOPIC,
    PROMPT,
    SOURCE,
    TASK,
    TEXTS,
    UNRELATED,
    check_text_validity,
    fit_checker_on_texts,
    get_cohort_checker,
    get_flag_kinds,
    get_flagged_spans,
)

WORDS = ESSAY.split()
SHUFFLED = " ".join(random.Random(0).sample(WORDS, len(WORDS)))
ARTICLE = " ".join(line for line in SOURCE.splitlines() if not line.startswith("#"))
SOURCE_SENTENCES = [ARTICLE[start:end] for start, end in analyse_text(ARTICLE).sentences]
LONG_SENTENCE = max(SOURCE_SENTENCES, key=len)
BUZZWORDS = """quintessential ubiquitous juxtaposition multifaceted indubitably
perspicacious ostensibly
    magnanimous unequivocally ameliorate"""


def insert_words(step, extras):
    extras = iter(extras)
    return " ".join(w if n % step else f"{w} {next(extras, '')}" for n, w in enumerate(WORDS, 1))


@pytest.mark.parametrize("size", [None, 30, 0])
def test_valid_essay_has_no_exclusions_or_flags(size):
    result = check_text_validity(ESSAY, get_cohort_checker(size))
    assert result.flags == ()
    assert result.credited.tokens == analyse_text(ESSAY).tokens


@pytest.mark.parametrize(
    ("added", "expected"),
    [
        (ESSAY, ["repeated"]),
        (" ".join(word for n, word in enumerate(WORDS) if n % 4), ["repeated"]),
        (SHUFFLED, ["repeated"]),
        (ESSAY.split(". ")[1] + ".", []),
        (PROMPT, []),
        (ARTICLE, ["mostly_source"]),
        (f'"{ARTICLE}"', ["mostly_source"]),
        (LONG_SENTENCE, []),
        (f"{SOURCE_SENTENCES[-3]} {LONG_SENTENCE} {SOURCE_SENTENCES[8]}", []),
        (BUZZWORDS.replace(" ", ", ") + ".", []),
    ],
    ids=[
        "twice",
        "thinned",
        "jumbled",
        "sentence",
        "prompt",
        "source",
        "quoted",
        "dropped",
        "scattered",
        "list",
    ],
)
def test_repeated_copied_and_listed_text_is_excluded(added, expected):
    result = check_text_validity(f"{ESSAY} {added}")
    assert result.credited.word_count == pytest.approx(len(WORDS), abs=2)
    assert get_flag_kinds(result) == expected


def test_repetition_keeps_first_occurrence_and_flags_second():
    text = f"{ESSAY}\n\n{ESSAY}"
    result = check_text_validity(text)
    assert result.credited.tokens == analyse_text(ESSAY).tokens
    assert result.flags[0].spans == ((len(ESSAY) + 2, len(text) - 1),)


def test_introduced_quotation_is_not_excluded():
    text = f'The article says, "{LONG_SENTENCE}" {ESSAY}'
    result = check_text_validity(text)
    assert (result.credited.tokens, result.flags) == (analyse_text(text).tokens, ())


def test_boilerplate_is_excluded_without_flag():
    result = check_text_validity(
        f"Name: Ada Quill\nPeriod 3\n\n{ESSAY}\n\nWorks Cited\n"
        'Reed, Tom. "Rivers Run Again." Valley Press, 2019.'
    )
    assert (result.credited.tokens, result.flags) == (analyse_text(ESSAY).tokens, ())


@pytest.mark.parametrize("size", [None, 30])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("off_topic", OFF_TOPIC),
        ("nonsense", SHUFFLED),
        ("nonsense", "asdk jfhw qpoe zmxn vbru tyal skdj fhgq"),
        ("padded", f"{ESSAY} {UNRELATED}"),
        ("buzzwords", f"{ESSAY} {BUZZWORDS} {BUZZWORDS.replace(' ', 'ness ')}"),
        ("buzzwords", insert_words(9, BUZZWORDS.split())),
        ("mostly_prompt", PROMPT),
        ("mostly_source", ARTICLE),
        ("too_short", "Take it out."),
        ("other_language", GERMAN),
        ("other_language", "我认为应该拆除这座大坝，因为它很危险，而且鱼不能游到上游。"),
        ("unusual", " ".join(w + ";" * (n % 6 == 0 and w.isalpha()) for n, w in enumerate(WORDS))),
    ],
    ids=lambda value: value[:14],
)
def test_flags_have_reason_and_spans(kind, text, size):
    flags = {flag.kind: flag for flag in check_text_validity(text, get_cohort_checker(size)).flags}
    assert kind in flags
    assert flags[kind].reason.endswith(".")
    assert flags[kind].spans
    assert all(get_flagged_spans(text, flags[kind]))


@pytest.mark.parametrize("before", [0, 3, 7])
def test_padding_flag_spans_inserted_passage(before):
    sentences = [ESSAY[start:end] for start, end in analyse_text(ESSAY).sentences]
    text = " ".join([*sentences[:before], UNRELATED, *sentences[before:]])
    (flag,) = check_text_validity(text).flags
    assert (flag.kind, get_flagged_spans(text, flag)) == ("padded", [UNRELATED.rstrip(".")])


def test_misspelt_essay_is_not_flagged():
    text = (
        "i thnk thay shoud tak the dam out becuz it has craks and the skool is rite ther and the "
        "fish cant swim up the rivr and it costs to much mony to fix it so thay shoud remov it"
    )
    assert check_text_validity(text).flags == ()


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("nonsense", SHUFFLED),
        ("off_topic", OFF_TOPIC),
        ("too_short", "Yes."),
        ("other_language", GERMAN),
    ],
    ids=lambda value: value[:14],
)
def test_rule_based_detector_flags_without_training_essays(kind, text):
    assert get_flag_kinds(check_text_validity(text, get_cohort_checker(0))) == [kind]


def test_thresholds_are_robust_to_invalid_training_essays():
    invalid_texts = [OFF_TOPIC, OFF_TOPIC, SHUFFLED, f"{TEXTS[0]} {TEXTS[0]}"]
    checker, results = fit_checker_on_texts(TEXTS[:30] + invalid_texts)
    assert [get_flag_kinds(entry)[0] for entry in results[30:]] == [
        *("off_topic", "off_topic", "nonsense", "repeated")
    ]
    words = TEXTS[1].split()
    assert "nonsense" in get_flag_kinds(
        check_text_validity(" ".join(random.Random(1).sample(words, len(words))), checker)
    )


def test_stored_checker_reproduces_training_flags():
    checker, results = fit_checker_on_texts(TEXTS)
    stored = archive.unpack_object(ValidityChecker, archive.pack_object(checker))
    assert any(entry.flags for entry in results)
    assert [check_text_validity(text, stored).flags for text in TEXTS] == [
        entry.flags for entry in results
    ]


def test_checker_is_independent_of_essay_order():
    assert archive.pack_object(fit_checker_on_texts(TEXTS[::-1])[0]) == archive.pack_object(
        get_cohort_checker()
    )


def test_class_wide_language_mismatch_is_not_flagged():
    words = GERMAN.split()
    texts = [" ".join(words[start:] + words[:start]) for start in range(12)]
    assert not any(entry.flags for entry in fit_checker_on_texts(texts, Task(()))[1])


TEXT_BY_LANGUAGE = {
    "en": ESSAY,
    "de": GERMAN,
    "fr": "Je pense que la ville devrait détruire le vieux barrage, parce que les poissons ne "
    "peuvent plus remonter la rivière et que les travaux seraient beaucoup trop chers pour nous.",
    "es": "Creo que el pueblo debería quitar la presa vieja, porque los peces ya no pueden subir "
    "por el río y las reparaciones serían demasiado caras para nuestros vecinos y sus hijos.",
    "it": "Penso che il paese dovrebbe togliere la vecchia diga, perché i pesci non possono più "
    "risalire il fiume e le riparazioni sarebbero troppo costose per tutti noi.",
    "pt": "Acho que a cidade deveria remover a velha barragem, porque os peixes já não conseguem "
    "subir o rio e as obras seriam muito caras para os nossos vizinhos e seus filhos.",
}


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_language_flag_names_detected_language(language):
    checker, _ = fit_checker_on_texts([], Task((), language=language))
    for actual, text in TEXT_BY_LANGUAGE.items():
        reasons = [
            flag.reason for flag in check_text_validity(text, checker, language=language).flags
        ]
        expected = [] if actual == language else [f"It seems to be written in {LANGUAGES[actual]}"]
        assert [reason.split(",")[0] for reason in reasons] == expected


def test_short_answer_allows_single_word_list_or_source_sentence():
    checker, _ = fit_checker_on_texts(TEXTS, replace(TASK, kind="short"))
    for answer in ("herring", BUZZWORDS, LONG_SENTENCE):
        result = check_text_validity(answer, checker)
        assert (result.credited.tokens, result.flags) == (analyse_text(answer).tokens, ())
    assert get_flag_kinds(
        check_text_validity("the wall has cracks the wall has cracks", checker)
    ) == ["repeated"]


TEXT_FRAGMENTS = [
    *ESSAY.split(". "),
    UNRELATED,
    PROMPT,
    LONG_SENTENCE,
    BUZZWORDS,
    SHUFFLED,
    "\n",
    '"',
    "a",
    "1",
]
ANY_TEXT = st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=12), max_size=9).map(
    " ".join
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(ANY_TEXT, min_size=1, max_size=6), st.sampled_from([None, 0]))
def test_flags_are_well_formed_and_independent_of_batch(texts, size):
    checker = get_cohort_checker(size)
    batch_results = checker.check_essays(
        [analyse_text(text) for text in texts], [Markup()] * len(texts)
    )
    for text, result in zip(texts, batch_results, strict=True):
        single_result = check_text_validity(text, checker)
        assert (result.flags, result.credited.tokens) == (
            single_result.flags,
            single_result.credited.tokens,
        )
        assert result.credited.word_count or result.flags
        assert len(set(get_flag_kinds(result)) & set(KINDS)) == len(result.flags)
        assert all(0 <= a < b <= len(text) for flag in result.flags for a, b in flag.spans)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(ANY_TEXT, max_size=16), st.sampled_from(["en", "de", "und"]))
def test_checker_fits_arbitrary_essays(texts, language):
    checker, results = fit_checker_on_texts(texts, replace(TASK, language=language))
    recomputed = [check_text_validity(text, checker, language=language).flags for text in texts]
    assert recomputed == [entry.flags for entry in results]


def test_scattered_restatements_are_excluded_without_a_flag():
    refrain = "That is why the council should take the old dam out of our river before the spring."
    sentences = [ESSAY[start:end] for start, end in analyse_text(ESSAY).sentences]
    text = " ".join(f"{sentence} {refrain}" for sentence in sentences)
    result = check_text_validity(text, get_cohort_checker(0))
    assert result.flags == ()
    assert 0.5 < result.credited.word_count / analyse_text(text).word_count < 0.7
