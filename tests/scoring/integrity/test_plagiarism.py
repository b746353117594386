"""Tests of passage alignment, match thresholds and the fingerprint index."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.integrity.index import MAX_KEYS, MAX_POSTINGS, MemoryIndex, rank_candidates
from scoring.integrity.plagiarism import fit_matcher
from scoring.integrity.similarity import find_matches
from scoring.task import Task
from scoring.text.analysis import analyse_text
from tests.support.demo_essays import ESSAY, OFF_TOPIC, PROMPT, SOURCE, TASK, TEXTS, UNRELATED

PASSAGE = (
    "Honeybees share the location of flowers through a waggle dance performed inside the dark "
    "hive. The angle of the dance shows the direction of the food relative to the sun, while its "
    "duration signals the distance. Other workers follow the dancer closely and then fly straight "
    "to the nectar."
)
PARAPHRASE = (
    "Inside their dark hive, honeybees perform a waggle dance to share where flowers are located. "
    "Relative to the sun, the food's direction is shown by the dance angle, and distance is "
    "signalled by duration. After closely following a dancer, workers fly to that nectar straight "
    "away."
)
CLASSMATES = [text for text in TEXTS[:20] if len(text) > 300]


def compare_texts(text, other, task=TASK, classmates=()):
    matcher = fit_matcher(task, [analyse_text(classmate) for classmate in classmates])
    return matcher.compare_essays(analyse_text(text), analyse_text(other))


def find_matching_pairs(texts, task=TASK):
    matches = find_matches(task, [analyse_text(text, task.language) for text in texts])
    return {(entry.essay, entry.other) for entry in matches if not entry.in_corpus}


def test_copied_passage_is_located_in_both_texts():
    text, other = f"{ESSAY} {PASSAGE}", f"{PASSAGE} {UNRELATED}"
    match = compare_texts(text, other)
    (passage,) = match.passages
    assert match.kind == "copied"
    assert text[slice(*passage.span)] == other[slice(*passage.other_span)] == PASSAGE.rstrip(".")
    assert match.share == pytest.approx(len(PASSAGE.split()) / len(text.split()))
    assert match.other_share == pytest.approx(len(PASSAGE.split()) / len(other.split()))


def test_index_retrieves_paraphrase():
    texts = [*CLASSMATES, f"{PASSAGE} {ESSAY}", f"{PARAPHRASE} {UNRELATED}"]
    task = replace(TASK, background=(PASSAGE,))
    ((position, match),) = fit_matcher(task, []).find_corpus_matches(analyse_text(texts[-1]))
    assert (position, match.kind) == (1, "paraphrased")
    index, matcher = MemoryIndex(), fit_matcher(TASK, [])
    for position, text in enumerate(texts[:-1]):
        index.add_essay(position, matcher.compute_fingerprints(analyse_text(text)))
    assert index.find_candidates(matcher.compute_fingerprints(analyse_text(texts[-1]))) == [
        len(CLASSMATES)
    ]


def test_obfuscated_copy_matches():
    obfuscated = ESSAY.translate(str.maketrans("aeo", "аео")).replace("th", "t\u200bh")
    assert find_matching_pairs([ESSAY, obfuscated]) == {(0, 1), (1, 0)}


def test_independent_essays_do_not_match():
    assert find_matching_pairs([*CLASSMATES, ESSAY]) == set()


@pytest.mark.parametrize(
    ("shared", "task"),
    [
        (f'She wrote, "{PASSAGE}"', TASK),
        (f"She wrote: “{PASSAGE}”", TASK),
        (f"She wrote „{PASSAGE}“", TASK),
        (f"She wrote, '{PASSAGE}'", TASK),
        (PASSAGE, Task((), prompt=PASSAGE)),
        (PASSAGE, Task((), sources=(PASSAGE,))),
        (f"\n\nReferences\nFrisch, K. (1967). {PASSAGE}", TASK),
    ],
    ids=["straight", "curly", "German", "single", "prompt", "source", "references"],
)
def test_quotations_and_task_text_do_not_match(shared, task):
    assert compare_texts(f"{ESSAY} {shared}", f"{OFF_TOPIC} {shared}", task) is None


def test_fully_quoted_copy_matches():
    assert compare_texts(f'"{ESSAY}"', ESSAY).kind == "copied"


def test_class_wide_template_does_not_match():
    assert find_matching_pairs([f"{PASSAGE} {text}" for text in CLASSMATES]) == set()


def test_duplicate_matches_despite_shared_template():
    unique_text = (
        "My uncle rebuilt a canoe last winter and wants to paddle it past the old mill someday."
    )
    texts = [f"{PASSAGE} {text}" for text in [unique_text, unique_text, *CLASSMATES]]
    assert find_matching_pairs(texts) == {(0, 1), (1, 0)}


def test_passage_shared_by_five_essays_matches():
    texts = [f"{PASSAGE} {text}" if n < 5 else text for n, text in enumerate(CLASSMATES)]
    assert find_matching_pairs(texts) == {(a, b) for a in range(5) for b in range(5) if a != b}


def test_copies_beyond_posting_limit_all_match():
    copy_count = 2 * MAX_POSTINGS
    assert {
        essay for essay, _ in find_matching_pairs([ESSAY] * copy_count + CLASSMATES[:3])
    } == set(range(copy_count))


def test_assigned_source_matches_only_full_copy():
    def find_documents(text, task):
        return [index for index, _ in fit_matcher(task, []).find_corpus_matches(analyse_text(text))]

    source_task, background_task = Task((), sources=(PASSAGE,)), Task((), background=(PASSAGE,))
    assert find_documents(f"{ESSAY} {PASSAGE}", source_task) == []
    assert (
        find_documents(f"{ESSAY} {PASSAGE}", background_task)
        == find_documents(PASSAGE, source_task)
        == [0]
    )
    assert find_documents(f'{ESSAY} One book says, "{PASSAGE}"', background_task) == []


def test_equal_short_answers_do_not_match():
    assert find_matching_pairs([UNRELATED] * 2, replace(TASK, kind="short")) == set()
    assert find_matching_pairs([UNRELATED] * 2) == {(0, 1), (1, 0)}


def test_copy_matches_in_language_without_word_lists():
    task = Task((), language="und")
    assert find_matching_pairs([*CLASSMATES, ESSAY, f"{UNRELATED} {ESSAY}"], task) == {
        (len(CLASSMATES), len(CLASSMATES) + 1),
        (len(CLASSMATES) + 1, len(CLASSMATES)),
    }


def test_rank_candidates_omits_excluded_ids():
    posting_lists = [["draft", "classmate"]] * 5
    assert rank_candidates(posting_lists, excluded_ids={"draft"}) == ["classmate"]


def test_fingerprints_are_bounded_int64_and_class_independent():
    empty_matcher, class_matcher = (
        fit_matcher(TASK, []),
        fit_matcher(TASK, [analyse_text(text) for text in TEXTS]),
    )
    long_essay = analyse_text(" ".join(TEXTS * 3))
    assert 0 < len(empty_matcher.compute_fingerprints(long_essay)) <= MAX_KEYS
    assert all(-(2**63) <= key < 2**63 for key in empty_matcher.compute_fingerprints(long_essay))
    assert empty_matcher.compute_fingerprints(long_essay) == class_matcher.compute_fingerprints(
        long_essay
    )


TEXT_FRAGMENTS = [
    *ESSAY.split(". "),
    PASSAGE,
    PARAPHRASE,
    UNRELATED,
    PROMPT,
    SOURCE[200:500],
    '"',
    "\n\n",
]
ANY_TEXT = st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=8), max_size=8).map(" ".join)
MATCHER = fit_matcher(TASK, [])


@settings(derandomize=True, max_examples=80, deadline=None)
@given(ANY_TEXT, ANY_TEXT)
def test_match_is_symmetric_and_well_formed(text, other):
    match = MATCHER.compare_essays(analyse_text(text), analyse_text(other))
    reverse_match = MATCHER.compare_essays(analyse_text(other), analyse_text(text))
    assert (match is None) == (reverse_match is None)
    if match and text != other:
        assert set(match.passages) == set(reverse_match.swap_texts().passages)
        assert 0 < match.share <= 1 and 0 < match.other_share <= 1
        for passage in match.passages:
            assert text[slice(*passage.span)] and other[slice(*passage.other_span)]
