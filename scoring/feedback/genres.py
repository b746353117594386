"""Inference of an assignment's genre from its prompt. This module has no heavy imports."""

import re

from scoring.feedback.config import FeedbackConfig, Genre

_SUMMARY = re.compile(
    r"\b(?:summar|sum up|retell|recap|précis|résum|resum[aei]|riassu|zusammenfass|fasse\b.*zusammen"
    r"|main (?:ideas|points)|key points|what you (?:learn|remember))"
)
_NARRATIVE = re.compile(
    r"\b(?:(?:write|tell|create|compose|continue)(?: us| me)? (?:an?|the|your) (?:\w+ ){0,2}"
    r"(?:story|tale|narrative|memoir)|narrate|(?:about|describe|of|recall|recount) (?:an?|the) "
    r"(?:\w+ )?(?:time|day|moment|occasion|memory|experience) (?:when|that|you|in|where)"
    r"|personal narrative|short story (?:about|in which|that))"
)
_ARGUMENT = re.compile(
    r"\b(?:persua|convinc|argumentative|argue (?:for|whether|that|your)|(?:an|your) argument"
    r"|(?:your|a) (?:position|stance|stand|side)\b|(?:state|give|express) your (?:opinion|view)"
    r"|agree or disagree|do you agree|for or against|editorial|opinion (?:essay|piece))"
    r"|(?:^|[.?!:\n] *)should\b"
)
# Without a source these ask for an opinion. With one, they usually ask for an interpretation.
_OPINION = re.compile(
    r"\b(?:do you (?:think|believe|prefer)|your (?:opinion|view)|to what extent|is it better"
    r"|(?:which|what) (?:\w+ ){1,3}(?:better|best)|would you (?:rather|prefer)|whether)"
    r"|should\b.*\?"
)
_QUESTION = re.compile(
    r"\b(?:explains?|describes?|analy[sz]es?|compares?|discuss(?:es)?|identif(?:y|ies)|evaluates?"
    r"|examines?|interprets?|why|how|what|which)\b"
)
# Such as "Describe the obstacles" or "What are three causes".
_LIST_QUESTION = re.compile(
    r"\b(?:describe|identify|list|name|outline|what(?: are| were)?) "
    r"(?:(?:the|some|of|main|different|various|two|three|four|at least) )*\w{2,}[^\Wsu]s\b(?<!does)"
)
_QUOTATION = re.compile(r'["“][^"“”]{40,}["”]')
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])(?<!\b[DM]r\.)(?<!Mrs\.)\s+(?![a-z])|\n\s*\n")
# "Write a response that explains" becomes "Explain".
_INSTRUCTION = re.compile(r"^write an? [\w ,-]{1,30}? (?:that|which) (\w+?)s\b", re.IGNORECASE)


def get_assignment_genre(config: FeedbackConfig) -> Genre | None:
    """Return `config.genre`, or the genre that the prompt asks for, or None if it names none."""
    if config.genre:
        return config.genre
    prompt = _QUOTATION.sub("", config.prompt).lower()
    has_sources = any(source.strip() for source in config.sources)
    if _NARRATIVE.search(prompt) and not (has_sources and _SUMMARY.search(prompt)):
        return "narrative"
    if _ARGUMENT.search(prompt):
        return "argument"
    if _SUMMARY.search(prompt):
        return "summary"
    if has_sources:
        return "source-analysis" if find_question(config.prompt) else None
    return "argument" if _OPINION.search(prompt) else None


def find_question(prompt: str) -> str:
    """Return the sentence of `prompt` that poses its question, or an empty string."""
    sentences = [
        _INSTRUCTION.sub(lambda match: match[1].capitalize(), " ".join(text.split()))
        for text in _SENTENCE_BREAK.split(_QUOTATION.sub("", prompt))
    ]
    questions = [text for text in sentences if _QUESTION.search(text.lower())]
    return next((text for text in sentences if text.endswith("?")), "".join(questions[:1]))


def asks_for_list(question: str) -> bool:
    """Return True if `question` asks for several facts, and not for an interpretation."""
    return bool(_LIST_QUESTION.search(question.lower()))


def has_coverage_bar(section_kind: str, genre: str | None) -> bool:
    """Return True if writing of `genre` must cover a section. A teacher's notion always counts."""
    return section_kind == "notion" or genre in (None, "summary")
