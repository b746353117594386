"""Tests of similarity, relevance, free recall, reader-text matching and learning gain."""

import json
from dataclasses import asdict

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scoring.embeddings.lsa.space import build_space
from scoring.errors import InputError
from scoring.settings import Settings
from scoring.text.analysis import analyse_text
from scoring.uses.matching import learning_gain, match_readings
from scoring.uses.recall import free_recall
from scoring.uses.relevance import relevance
from scoring.uses.similarity import similarity
from tests.support.heart_essays import FACTS, SOURCE, UNRELATED, build_class_training_set

TEXTBOOK = " ".join(SOURCE)
PRIMER = "Your heart is a pump. It sends blood all round you. It beats fast when you run."
SCHOOL = (
    "The heart pumps blood with four chambers. The right ventricle pumps blood to the lungs, and "
    "the left ventricle sends it through arteries to the body. Valves keep it moving one way."
)
MEDICAL = (
    "Ventricular systole begins with isovolumetric contraction, during which myocardial tension "
    "rises until pressure in the left ventricle exceeds that in the arteries and the aortic valve "
    "opens, whereupon the heart ejects blood in proportion to diastolic preload."
)
READINGS = [SCHOOL, MEDICAL, PRIMER]


@pytest.fixture(autouse=True)
def disabled_encoder(monkeypatch):
    monkeypatch.setenv("ENCODER", "none")


@pytest.fixture
def with_encoder(monkeypatch):
    monkeypatch.delenv("ENCODER")


@pytest.fixture(params=["words alone", "a space", "the encoder"])
def space(request):
    """An LSA space or None, parametrised over terms only, an LSA space and the encoder."""
    if request.param == "the encoder":
        request.getfixturevalue("with_encoder")
    return build_class_training_set().space if request.param == "a space" else None


def test_similarity_ranks_copy_paraphrase_and_unrelated_text(space):
    copy, paraphrase, same_topic, other = (
        similarity(FACTS[6], text, space=space).similarity
        for text in (FACTS[6], SOURCE[6], FACTS[5], UNRELATED)
    )
    assert copy == pytest.approx(1, abs=1e-3)
    assert copy > paraphrase > same_topic
    assert paraphrase > 0.6
    assert other < 0.15


def test_shared_words_are_sorted_by_rarity():
    result = similarity("The big Ventricles pump.", "A ventricle is a big pump, not a bag.")
    assert result.shared == ("Ventricles", "pump", "big")
    assert (result.lsa, result.encoder) == (None, None)


def test_lsa_similarity_is_positive_without_shared_words():
    corpus = ["An alsatian guards sheep.", "A shepherd guards sheep.", "Violins play tunes."]
    space = build_space([], [*map(analyse_text, corpus)], Settings(k=2))
    result = similarity("alsatian", "shepherd", space=space)
    assert (result.words, result.lsa) == (0, pytest.approx(1))
    assert similarity("alsatian tariffs treaty harbour", "shepherd", space=space).lsa < 0.7


def test_encoder_similarity_is_positive_without_shared_words(with_encoder):
    result = similarity("The physician healed the child.", "A doctor cured a kid.")
    assert result.words == 0
    assert result.encoder > 0.5


@pytest.mark.parametrize(
    ("language", "first", "second", "other"),
    [
        ("de", "Das Herz pumpt Blut.", "Blut wird vom Herzen bewegt.", "Das Auto ist rot."),
        ("fr", "Le cœur pompe le sang.", "Le sang est pompé par le cœur.", "Le train est parti."),
        ("und", "Сердце качает кровь.", "Кровь качает сердце.", "Поезд ушёл."),
        ("und", "心脏输送血液。", "血液来自心脏。", "火车走了。"),
    ],
)
def test_similarity_supports_other_languages(language, first, second, other):
    assert similarity(first, second, language).similarity > 0.6
    assert similarity(first, other, language).similarity == 0


def test_similarity_falls_back_to_function_words():
    assert similarity("It is not so.", "it is not so").similarity == pytest.approx(1)


def test_relevance_ranks_sources_and_names_the_nearest_reference(space):
    sources = [" ".join(FACTS), "The harbour welcomed ships once tariffs fell.", "Cats nap.", ""]
    heart, trade, neither, empty = relevance(sources, [UNRELATED, TEXTBOOK], space=space)
    assert (heart.reference, trade.reference) == (1, 0)
    assert [entry.relevant_share for entry in (heart, neither, empty)] == [1, 0, 0]
    assert heart.relevance > 0.6 > 0.2 > neither.relevance


def test_relevance_identifies_irrelevant_passage(space):
    parts = [" ".join(FACTS[:4]), f"{UNRELATED} Wool was sold abroad at a profit for many years."]
    source = "\n\n".join(parts)
    (result,) = relevance([source], [TEXTBOOK], space=space)
    assert [(source[p.start : p.end], p.relevant) for p in result.passages] == [
        (parts[0], True),
        (parts[1], False),
    ]
    assert 0.5 < result.relevant_share < 0.7


def test_recall_reports_recalled_and_added_sentences(space):
    retelling = f"{FACTS[6]} My uncle owns a boat. {FACTS[1]}"
    (reader,) = free_recall(TEXTBOOK, [retelling], space=space).readers
    assert [(entry.sentence, retelling[entry.start : entry.end]) for entry in reader.recalled] == [
        (1, FACTS[1]),
        (6, FACTS[6]),
    ]
    assert [retelling[start:end] for start, end in reader.added] == ["My uncle owns a boat."]
    assert reader.share == 0.2


def test_recall_credits_each_clause_of_run_on_sentence(space):
    run_on = " and ".join(FACTS[n].lower().rstrip(".") for n in (1, 6, 7, 9))
    (reader,) = free_recall(TEXTBOOK, [run_on], space=space).readers
    assert [entry.sentence for entry in reader.recalled] == [1, 6, 7, 9]


def test_recall_ignores_sentences_sharing_only_subject():
    source = "The left ventricle is thick. The left ventricle is strong. The left ventricle is low."
    (reader,) = free_recall(source, ["The left ventricle is strong."]).readers
    assert [entry.sentence for entry in reader.recalled] == [1]


def test_sentence_share_is_fraction_of_readers():
    retellings = [FACTS[1], f"{FACTS[1]} {FACTS[6]}", "", FACTS[1]]
    recall = free_recall(TEXTBOOK, retellings)
    assert [TEXTBOOK[entry.start : entry.end] for entry in recall.sentences] == list(SOURCE)
    assert [entry.share for entry in recall.sentences] == [0, 0.75, 0, 0, 0, 0, 0.25, 0, 0, 0]
    assert recall.readers[1] == free_recall(TEXTBOOK, retellings[1:2]).readers[0]
    assert {entry.share for entry in free_recall(TEXTBOOK, []).sentences} == {0}


def test_match_readings_recommends_next_difficulty(space):
    essays = ["I like cats.", PRIMER, SCHOOL, MEDICAL, ""]
    matches = match_readings(essays, READINGS, space=space)
    recommended = [None if m.recommended is None else READINGS[m.recommended] for m in matches]
    assert recommended == [PRIMER, SCHOOL, MEDICAL, MEDICAL, None]


def test_dissimilar_easier_reading_is_too_easy():
    (match,) = match_readings([MEDICAL], READINGS)
    assert match.readings[2].similarity < 0.35
    assert {reading.fit for reading in match.readings} == {"too_easy"}


def test_learning_gain_is_the_change_in_similarity_to_the_most_advanced_reading(space):
    after = "In systole the ventricle contracts until its pressure opens the aortic valve."
    gain = learning_gain(PRIMER, after, READINGS, space=space)
    assert READINGS[gain.reading] == MEDICAL
    assert gain.after == pytest.approx(similarity(after, MEDICAL, space=space).similarity, abs=1e-5)
    assert gain.gain == gain.after - gain.before > 0.15


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: free_recall("?!", ["Text."]), "The source has no words"),
        (lambda: free_recall("Go on. " * 3001, []), "up to 3,000 sentences"),
        (lambda: relevance(["Text."], []), "from 1 to 100 references"),
        (lambda: match_readings(["Text."], [PRIMER, " "]), "Reading 2 has no words"),
        (lambda: relevance([], ["a" * 200_000] * 11), "references together are longer"),
        (lambda: similarity("a" * 200_001, "a"), "200,000"),
    ],
)
def test_invalid_input_raises_input_error_with_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.text(max_size=30) | st.sampled_from(FACTS), min_size=2, max_size=2))
def test_similarity_is_symmetric_and_results_are_finite(space, texts):
    forward = similarity(*texts, space=space)
    assert 0 <= forward.similarity <= 1
    assert similarity(*texts[::-1], space=space).similarity == pytest.approx(forward.similarity)
    results = [
        *relevance(texts, [PRIMER], space=space),
        free_recall(PRIMER, texts, space=space),
        *match_readings(texts, [PRIMER], space=space),
        learning_gain(*texts, [PRIMER], space=space),
    ]
    json.dumps([asdict(result) for result in results], allow_nan=False)
