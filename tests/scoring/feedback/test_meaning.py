"""Coverage, relevance, repetition, flow and the outline, with the encoder and without."""

import pytest

from scoring.feedback.config import FeedbackConfig, Section
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.sections import split_source
from tests.support import feedback_samples
from tests.support.feedback_samples import (
    DANGERS,
    HIVE,
    HONEY,
    OFF_TOPIC_SENTENCE,
    RESTATED,
    SOURCE,
    SUMMARY,
)

PETS = (
    "Dogs make the best pets for a family. A dog needs a walk every day, so its family gets "
    "exercise. Walking the dog is also a good way to meet neighbours. Dogs guard the family home "
    "at night. A barking dog will scare a burglar away from the home."
)
ROCKETS = (
    "Rockets burn liquid fuel to reach orbit. The rocket engine pushes burning fuel downwards. "
    "Astronauts in orbit float inside the rocket."
)


def get_quotes(feedback, rule):
    return [comment.quote for comment in feedback.comments if comment.rule == rule]


def get_coverage(feedback):
    return [section.coverage for section in feedback.sections]


@pytest.mark.parametrize("missing", range(3))
def test_omitted_section_is_reported_as_missing(feedback_generator, missing):
    parts = [HIVE, HONEY, DANGERS]
    del parts[missing]
    feedback = feedback_generator.generate_feedback(" ".join(parts))
    assert [section.level == "missing" for section in feedback.sections] == [
        n == missing for n in range(3)
    ]
    assert (feedback.comments[0].rule, feedback.comments[0].section) == ("missing-section", missing)


def test_complete_summary_has_full_coverage_and_no_comments(feedback_generator):
    feedback = feedback_generator.generate_feedback(SUMMARY)
    assert {section.level for section in feedback.sections} == {"covered"}
    assert feedback.comments == ()
    assert "does not mean no mistake" in feedback.notes[0]


def test_repetition_does_not_increase_coverage(feedback_generator):
    assert get_coverage(feedback_generator.generate_feedback(f"{HONEY} " * 5)) == get_coverage(
        feedback_generator.generate_feedback(HONEY)
    )


def test_word_list_has_reduced_coverage(feedback_generator):
    word_list = "nectar flowers foragers wings water honey cells winter sealed thick fan."
    feedback = feedback_generator.generate_feedback(word_list)
    assert (
        get_coverage(feedback)[1] < get_coverage(feedback_generator.generate_feedback(HONEY))[1] / 2
    )
    assert get_quotes(feedback, "word-list") == [word_list]


def test_unquoted_copy_is_reported_and_has_reduced_coverage(feedback_generator):
    copied = "Other bees fan the nectar with their wings until most of its water is gone"
    reworded = "With their wings, bees fan nectar so that the water in it is mostly gone."
    assert get_quotes(feedback_generator.generate_feedback(f"{copied}."), "copied") == [copied]
    assert get_quotes(feedback_generator.generate_feedback(f"It says, “{copied}.”"), "copied") == []
    assert (
        get_coverage(feedback_generator.generate_feedback(copied))[1]
        < get_coverage(feedback_generator.generate_feedback(reworded))[1]
    )


def test_misspellings_do_not_reduce_coverage(feedback_generator):
    misspelt = HONEY.replace("nectar", "necter").replace("flowers", "flowres")
    assert get_coverage(feedback_generator.generate_feedback(misspelt)) == get_coverage(
        feedback_generator.generate_feedback(HONEY)
    )


def test_notion_has_separate_coverage(embedding_backend):
    notion = Section("Mites", "The varroa mite carries disease between colonies.", "notion", "Harm")
    generator = FeedbackGenerator(
        FeedbackConfig(sources=(SOURCE,), sections=(*split_source(SOURCE, "en"), notion))
    )
    assert generator.generate_feedback(f"{HIVE} {HONEY}").sections[-1].level == "missing"
    section = generator.generate_feedback(SUMMARY).sections[-1]
    assert (section.level, section.kind, section.topic) == ("covered", "notion", "Harm")


def test_key_sentence_affects_only_its_section(feedback_generator):
    def compute_coverage(sentence):
        return get_coverage(
            FeedbackGenerator(
                FeedbackConfig(sources=(SOURCE,), key_sentences=(sentence,))
            ).generate_feedback(SUMMARY)
        )

    omitted = compute_coverage("Older workers guard the entrance against wasps.")
    mentioned = compute_coverage("Young workers feed the larvae and build combs of wax.")
    assert omitted[0] < mentioned[0] - 0.15
    assert omitted[1:] == mentioned[1:]


def test_relevance_reports_only_off_topic_sentence(feedback_generator):
    feedback = feedback_generator.generate_feedback(
        f"{HIVE} {OFF_TOPIC_SENTENCE} {HONEY} {DANGERS}"
    )
    assert [(comment.rule, comment.quote) for comment in feedback.comments] == [
        ("off-topic", OFF_TOPIC_SENTENCE)
    ]


def test_mutually_similar_off_topic_sentences_are_reported(feedback_generator):
    assert (
        " ".join(
            get_quotes(feedback_generator.generate_feedback(f"{SUMMARY} {ROCKETS}"), "off-topic")
        )
        == ROCKETS
    )


def test_off_topic_essay_yields_single_leading_comment(feedback_generator):
    feedback = feedback_generator.generate_feedback(f"{PETS} {ROCKETS}")
    assert feedback.comments[0].rule == "another-topic"
    assert get_quotes(feedback, "off-topic") == []


def test_topic_is_inferred_from_essay_without_sources(embedding_backend):
    off_topic = (
        "The central bank raised interest rates sharply to slow rising inflation last quarter."
    )
    assert get_quotes(
        FeedbackGenerator(FeedbackConfig()).generate_feedback(f"{PETS} {off_topic}"), "off-topic"
    ) == [off_topic]


def test_restatement_comment_quotes_original(feedback_generator):
    (comment,) = feedback_generator.generate_feedback(f"{SUMMARY} {RESTATED}").comments
    assert (comment.critic, comment.quote) == ("repetition", RESTATED)
    assert "Many colonies die" in comment.message


def test_repetition_exempts_conclusions_and_comparisons(feedback_generator):
    conclusion = "In conclusion, pesticides and a mite with a disease kill many colonies."
    comparison = "A small hive holds 10,000 workers. A large hive holds 60,000 workers."
    assert (
        get_quotes(
            feedback_generator.generate_feedback(f"{SUMMARY} {conclusion} {comparison}"), "restated"
        )
        == []
    )


def test_repetition_exempts_additive_sentence(feedback_generator):
    text = "The town should remove the dam, as it is dangerous. The dam also hurts the river."
    assert get_quotes(feedback_generator.generate_feedback(f"{text} {HONEY}"), "restated") == []


def test_flow_reports_abrupt_sentence_and_paragraph_transitions(encoder):
    generator = FeedbackGenerator(FeedbackConfig(critics=("flow",)))
    opening = "Rockets burn liquid fuel to reach orbit."
    assert get_quotes(generator.generate_feedback(f"{PETS} {ROCKETS}"), "jump") == [opening]
    assert get_quotes(generator.generate_feedback(f"{PETS}\n\n{ROCKETS}"), "paragraph-jump") == [
        opening
    ]


def test_flow_exempts_sentence_with_initial_pronoun(encoder):
    generator = FeedbackGenerator(FeedbackConfig(critics=("flow",)))
    continued = ROCKETS.replace("Rockets burn", "They burn")
    assert generator.generate_feedback(f"{PETS} {continued}").comments == ()


def test_coherence_decreases_when_sentences_are_shuffled(embedding_backend):
    generator = FeedbackGenerator(FeedbackConfig("Which pets are best for a family?"))
    sentences = [f"{sentence.rstrip('.')}." for sentence in PETS.split(". ")]
    shuffled = " ".join(sentences[index] for index in (2, 4, 0, 3, 1))
    assert (
        generator.generate_feedback(PETS).coherence
        > generator.generate_feedback(shuffled).coherence
    )


def test_outline_assigns_section_or_unrelated_to_each_paragraph(feedback_generator):
    outline = feedback_generator.generate_feedback(f"{DANGERS}\n\n{ROCKETS}\n\n{HIVE}").outline
    assert [(point.title, point.unrelated) for point in outline] == [
        ("Dangers", False),
        (None, True),
        ("Life in the hive", False),
    ]


def test_outline_uses_clusters_without_sources(embedding_backend):
    outline = FeedbackGenerator(FeedbackConfig()).generate_feedback(f"{PETS} {ROCKETS}").outline
    assert 2 <= len(outline) <= 3
    assert outline[0].quote in PETS
    assert outline[-1].quote in ROCKETS


@pytest.fixture(scope="module")
def french_generator():
    return FeedbackGenerator(
        FeedbackConfig(sources=(feedback_samples.FRENCH_SOURCE,), language="fr")
    )


def test_french_coverage_reports_missing_section(french_generator):
    assert french_generator.generate_feedback(feedback_samples.FRENCH_SUMMARY).comments == ()
    feedback = french_generator.generate_feedback(
        f"{feedback_samples.FRENCH_HIVE} {feedback_samples.FRENCH_DANGERS}"
    )
    assert [section.level for section in feedback.sections] == ["covered", "missing", "covered"]
    assert feedback.encoder is None


def test_french_off_topic_and_restated_sentences_are_reported(french_generator):
    text = (
        f"{feedback_samples.FRENCH_SUMMARY} {feedback_samples.FRENCH_OFF_TOPIC_SENTENCE} "
        f"{feedback_samples.FRENCH_RESTATED}"
    )
    feedback = french_generator.generate_feedback(text)
    assert get_quotes(feedback, "off-topic") == [feedback_samples.FRENCH_OFF_TOPIC_SENTENCE]
    assert get_quotes(feedback, "restated") == [feedback_samples.FRENCH_RESTATED]
