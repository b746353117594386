"""Tests of the flags for vague essays, short dense ones, and answers to another question."""

from dataclasses import replace

import pytest

from scoring.task import Task
from scoring.text.analysis import analyse_text
from tests.support.demo_essays import (
    DENSE,
    ESSAY,
    GERMAN,
    PROMPT,
    TASK,
    TEXTS,
    VAGUE,
    check_text_validity,
    fit_checker_on_texts,
    get_cohort_checker,
    get_flag_kinds,
    get_flagged_spans,
)

GRANDILOQUENT = (
    "Few questions in the modern era are as multifaceted as that of the dam. Its implications are "
    "profound, and they extend to every aspect of the town. Stakeholders bring diverse "
    "perspectives to the debate, each of which merits careful consideration. The challenges are "
    "significant, yet so are the opportunities. Ultimately, the appropriate balance depends on the "
    "context, and thoughtful dialogue remains essential to any meaningful outcome."
)
# It is fluent, and about the same river.
OTHER_QUESTION = (
    "Anyone who wants to catch trout should learn to tie flies. A fly is only feathers and thread "
    "on a hook, but trout are fussy, and a trout that is eating mayflies ignores everything else. "
    "My grandfather tied his flies at the kitchen table all winter. He taught me to cast upstream, "
    "to keep my shadow off the river, and to wet my hands before touching a trout. Casting takes "
    "a summer of practice, and my first casts all ended in the willows. Buy a cheap rod, borrow "
    "some waders, and practise on the lawn until the fly lands as softly as a real insect."
)


@pytest.mark.parametrize("size", [0, 4, 28, None])
@pytest.mark.parametrize("text", [VAGUE, GRANDILOQUENT])
def test_essay_without_content_is_vague(text, size):
    assert "vague" in get_flag_kinds(check_text_validity(text, get_cohort_checker(size)))


def test_vague_flag_marks_the_general_sentences_only():
    fact = "The inspector found cracks."
    text = f"{fact} {VAGUE}"
    [flag] = [flag for flag in check_text_validity(text).flags if flag.kind == "vague"]
    marked = " ".join(get_flagged_spans(text, flag))
    assert "Some people have one opinion" in marked
    assert "inspector" not in marked


def test_class_members_get_the_flags_that_they_get_as_new_essays():
    texts = [VAGUE, DENSE, OTHER_QUESTION, *TEXTS[:16], *TEXTS[17:26]]
    checker, results = fit_checker_on_texts(texts)
    assert "vague" in get_flag_kinds(results[0])
    assert "underrated" in get_flag_kinds(results[1])
    assert "off_topic" in get_flag_kinds(results[2])
    classmate_kinds = {kind for result in results[3:] for kind in get_flag_kinds(result)}
    assert classmate_kinds.isdisjoint({"vague", "underrated", "off_topic"})
    assert [check_text_validity(text, checker).flags for text in texts] == [
        result.flags for result in results
    ]


def test_underrated_flag_needs_a_short_dense_and_well_spelt_essay():
    checker = get_cohort_checker(28)
    [flag] = [f for f in check_text_validity(DENSE, checker).flags if f.kind == "underrated"]
    assert f"It has {analyse_text(DENSE).word_count} words" in flag.reason
    plain, misspelt = ESSAY[: ESSAY.index("The herring")], DENSE.replace(" the ", " teh ")
    for text in (plain, f"{misspelt} Itt mustt goe.", f"{DENSE} {ESSAY} {OTHER_QUESTION}"):
        assert "underrated" not in get_flag_kinds(check_text_validity(text, checker))


def test_answer_without_a_word_of_the_question_is_flagged_before_there_is_a_class():
    checker = fit_checker_on_texts([], replace(TASK, sources=()))[0]
    unrelated = OTHER_QUESTION.replace("river", "surface")
    assert get_flag_kinds(check_text_validity(unrelated, checker)) == ["off_topic"]
    assert check_text_validity(ESSAY, checker).flags == ()


def test_vagueness_is_not_judged_in_other_languages_or_short_answers():
    german_checker = fit_checker_on_texts([], Task((), language="de"))[0]
    text = f"{GERMAN} Die Information ist relevant, die Position ist modern und das Thema zentral."
    assert check_text_validity(text, german_checker, language="de").flags == ()
    short_checker = fit_checker_on_texts([], Task((), PROMPT, kind="short"))[0]
    assert check_text_validity(VAGUE, short_checker).flags == ()
