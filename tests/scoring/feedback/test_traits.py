"""Feedback for each trait, and the grouping of repeated errors."""

from scoring.feedback.config import FeedbackConfig, TraitGoal
from scoring.feedback.generator import FeedbackGenerator
from tests.support import genre_samples as samples

TEXT = samples.build_letter(
    samples.COST_PARAGRAPH.replace("that a uniform", "becuase a uniform"),
    f"{samples.SECOND_CLAIM} {samples.STATISTIC}",
    "Uniforms also make hot days bad for everyone, becuase wool holds the heat.",
    samples.CONCLUSION,
)


def generate_feedback(*goals):
    generator = FeedbackGenerator(FeedbackConfig(samples.UNIFORM_PROMPT))
    return generator.generate_feedback(TEXT, goals=goals)


def test_each_trait_gets_strength_and_step_of_its_kind():
    evidence, organisation, wording, conventions = generate_feedback(
        TraitGoal("Evidence", "content", "Specific support"),
        TraitGoal("Organisation", "organisation", "Transitions link the ideas"),
        TraitGoal("Word choice", "language"),
        TraitGoal("Conventions", "mechanics"),
    ).traits
    assert (evidence.strength.quote, evidence.goal) == (samples.ANECDOTE, "Specific support")
    assert organisation.strength.quote == samples.FIRST_CLAIM
    assert "“bad” could mean almost anything" in wording.next_step.message
    assert conventions.next_step.quote == "becuase"
    assert "becuase" not in conventions.strength.quote


def test_descriptor_selects_next_step():
    def get_step(descriptor):
        return generate_feedback(TraitGoal("Ideas", "content", descriptor)).traits[0].next_step

    assert get_step("Rebuts an opposing view").quote == samples.THESIS
    assert get_step("Explains its reasoning").quote == samples.STATISTIC


def test_repeated_misspelling_gets_one_comment_with_every_span():
    (comment,) = [c for c in generate_feedback().comments if c.critic == "spelling"]
    assert [span.start for span in (comment, *comment.repeats)] == [
        TEXT.index("becuase"),
        TEXT.rindex("becuase"),
    ]
    assert comment.message.endswith("This comes up 2 times.")
