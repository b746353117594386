"""Comments on a narrative's focus, scenes and ending, and its strengths."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scoring.feedback.cues import Mask, SentenceCues
from scoring.feedback.discourse import Discourse
from scoring.feedback.results import Finding
from scoring.text.words import TokenFlag

MIN_DEVELOPED_WORDS = 80
# With a lower fraction of its words in past-tense sentences, a general text is an exposition.
MIN_EVENT_FRACTION = 0.35
# The number of closing sentences that are searched for a reflection.
ENDING_SENTENCES = 3
MAX_PREAMBLE_WORDS = 100
# A prompt's theme is a word that it has this often. Words with a common prefix count as one.
MIN_THEME_COUNT, THEME_PREFIX_LENGTH = 3, 4


def generate_findings(discourse: Discourse) -> Iterator[Finding]:
    cues, body = discourse.cues, discourse.body
    if not len(body):
        return
    has_scene = (_detect_dialogue(discourse) | cues.match_any("time_marker")).any()
    is_general = cues.match_any("reflection", "explanation", "opinion", "obligation")
    event_fraction = np.average(discourse.is_past[body], weights=discourse.essay.word_counts[body])
    # A story in the present tense has scenes, or at least few generalisations.
    max_fraction = MIN_EVENT_FRACTION if is_general[body].mean() >= 0.3 else 0.2 * (not has_scene)
    if event_fraction < max_fraction and is_general.any():
        message = (
            "Much of this talks about the subject in general, but the task is to tell a story. "
            "Make one particular time the whole piece. Say where it happened and who was there, "
            "then tell it step by step."
        )
        yield Finding("no-story", 9.3, message)
        return
    if discourse.essay.word_counts.sum() < MIN_DEVELOPED_WORDS:
        message = (
            "Your story is over very quickly. Choose its most important moment and slow it down: "
            "where it happened, what people said and did, and what went through their minds."
        )
        yield Finding("undeveloped", 8.8, message)
    for sentence in np.flatnonzero(cues.match_any("another_event"))[:1]:
        message = (
            "You start on a different event here, so no event gets told in full. Choose the one "
            "that matters most, and tell it from beginning to end."
        )
        yield discourse.create_finding("several-events", 8.2, message, sentence)
    yield from _check_theme(discourse)
    yield from _check_scenes(discourse)
    yield from _check_opening_and_ending(discourse)
    message = (
        "To go further, decide which one moment changes things most. Give it more room, with what "
        "is thought as well as done, and shorten the parts that do not lead to it."
    )
    yield Finding("turning-point", 6, message)


def generate_strengths(discourse: Discourse) -> Iterator[Finding]:
    cues, body = discourse.cues, discourse.body
    for sentence in np.flatnonzero(_detect_dialogue(discourse))[:1]:
        message = "You let your reader hear someone speak, which brings the scene to life."
        yield discourse.create_finding("dialogue", 7, message, sentence)
    sensory_counts = discourse.count_tokens(cues.match_tokens("sensory")) * discourse.is_past
    if sensory_counts.any():
        message = "A detail like this helps your reader to see, hear or feel the moment."
        yield discourse.create_finding("sensory-detail", 7.5, message, int(sensory_counts.argmax()))
    for sentence in body[:3][(cues.match_any("time_marker") & discourse.is_past)[body[:3]]][:1]:
        message = "You tell your reader early on when the story takes place."
        yield discourse.create_finding("setting", 5, message, sentence)
    if len(body) > ENDING_SENTENCES:
        for sentence in body[-2:][cues.match_any("reflection")[body[-2:]]][:1]:
            message = "Your ending looks back, and tells your reader why the story matters."
            yield discourse.create_finding("conclusion", 6, message, sentence)


def _detect_dialogue(discourse: Discourse) -> Mask:
    return discourse.has_quotation & discourse.cues.match_any("speech_verb")


def _check_scenes(discourse: Discourse) -> Iterator[Finding]:
    cues, essay = discourse.cues, discourse.essay
    has_quote_mark = essay.contains_tokens(np.array([t == '"' for t in essay.analysis.tokens]))
    is_plain = ~has_quote_mark & ~discourse.has_quotation & ~cues.match_any("sensory")
    is_plain &= ~cues.is_question
    for sentence in np.flatnonzero(cues.match_any("told_feeling") & is_plain)[:1]:
        message = (
            f"“{cues.quote_cue('told_feeling', sentence)}” names the feeling. Show it too: what "
            "did the face, hands or voice do, and what thought came with it?"
        )
        yield discourse.create_finding("told-feeling", 7.6, message, sentence)
    for sentence in np.flatnonzero(cues.match_any("told_judgement") & is_plain)[:1]:
        message = (
            f"“{cues.quote_cue('told_judgement', sentence)}” asks your reader to take your word "
            "for it. Show exactly what was said or done, so that they feel it for themselves."
        )
        yield discourse.create_finding("told-feeling", 7.3, message, sentence)
    if not has_quote_mark.any():
        for sentence in np.flatnonzero(cues.match_any("reported_speech"))[:1]:
            message = (
                "Someone speaks here, but your story has no dialogue. Turn this into a short "
                "scene: give the exact words in quotation marks, and show how the listener reacts."
            )
            yield discourse.create_finding("no-dialogue", 7.4, message, sentence)
    for sentence in np.flatnonzero(cues.match_any("time_skip") & is_plain)[:1]:
        message = (
            f"“{cues.quote_cue('time_skip', sentence)}” skips ahead. Let your reader live through "
            "the time just before it: what could be seen, heard and felt?"
        )
        yield discourse.create_finding("skipped-scene", 5, message, sentence)
    if not (cues.match_any("sensory") | _detect_dialogue(discourse)).any():
        message = (
            "Choose the most important moment of your story, and slow it down. Add two or three "
            "things that could be seen, heard or felt just then, so that your reader is there too."
        )
        yield Finding("no-description", 6.8, message)


def _check_theme(discourse: Discourse) -> Iterator[Finding]:
    """Yield a finding if the story never names the word that the prompt repeats most."""
    prompt = discourse.material.prompt.analysis
    cues = SentenceCues(prompt)
    is_candidate = prompt.has_flags(TokenFlag.CONTENT) & (prompt.token_attributes["letters"] > 4)
    is_candidate &= ~cues.match_tokens("generic") & ~cues.match_tokens("story_word")
    words = [prompt.tokens[token].lower() for token in np.flatnonzero(is_candidate)]
    for prefix, count in Counter(word[:THEME_PREFIX_LENGTH] for word in words).most_common(1):
        tokens = discourse.essay.analysis.tokens
        if count >= MIN_THEME_COUNT and not any(t.lower().startswith(prefix) for t in tokens):
            theme = next(word for word in words if word.startswith(prefix))
            message = (
                f"The task is about “{theme}”, and your story leaves your reader to guess the "
                "link. Find the moment that shows it best, and bring out what it meant."
            )
            yield Finding("no-theme", 7.9, message)


def _check_opening_and_ending(discourse: Discourse) -> Iterator[Finding]:
    cues, body = discourse.cues, discourse.body
    for sentence in body[:2][cues.match_any("announcement")[body[:2]]][:1]:
        message = (
            "This announces the story. Try starting inside it, with a place, an action or "
            "something that someone says."
        )
        yield discourse.create_finding("announced-opening", 6.4, message, sentence)
    # The story starts at the first of two past-tense sentences in a row.
    for sentence in np.flatnonzero(discourse.is_past[:-1] & discourse.is_past[1:])[:1]:
        word_count = discourse.essay.word_counts[:sentence].sum()
        is_general = cues.match_any("reflection", "explanation", "opinion", "obligation")
        if (
            word_count > MAX_PREAMBLE_WORDS
            and discourse.is_past[sentence:].mean() > 0.6
            and len(discourse) - sentence >= 6
            and is_general[:sentence].mean() >= 0.3 > discourse.is_past[:sentence].mean()
        ):
            message = (
                f"The events only get going here, after {word_count} words of general talk. Cut "
                "most of that, or move it to the end, and let the story make your point."
            )
            yield discourse.create_finding("late-start", 7.7, message, sentence)
    ending = body[-ENDING_SENTENCES:]
    # Only a personal narrative is expected to reflect.
    if (
        len(body) > ENDING_SENTENCES
        and discourse.is_first_person[body].mean() > 0.3
        and discourse.is_past[body[-1]]
        and not cues.match_any("reflection")[ending].any()
    ):
        message = (
            "Your story ends here without saying why it matters. Add a sentence or two on what "
            "changed, or what you understood afterwards."
        )
        yield discourse.create_finding("no-reflection", 7, message, body[-1])
