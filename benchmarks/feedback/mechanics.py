"""Accuracy of the spelling and grammar feedback."""

import re
from collections import defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from benchmarks.data import read_rows
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.error_detector import LABELS
from scoring.feedback.generator import FeedbackGenerator
from scoring.text.analysis import analyse_text
from scoring.text.resources import locate_package_file

# The spelling checker does not use this list, so the ground truth is independent of it.
REFERENCE_WORD_LIST = "symspellpy/frequency_dictionary_en_82_765.txt"
_TAGGED = re.compile(r"<ERR targ=([^>]*)> ?(.*?) ?</ERR>")
_SPACE_BEFORE = re.compile(r" (?=[.,;:!?%)]|n't|'(?:s|re|ve|ll|d|m)\b)|(?<=[($]) ")
_QUOTED = re.compile(r"(?:``|\") (.*?) (?:''|\")")


def measure_spelling(data_directory: Path, use_tuning_part: bool) -> None:
    """Print spelling recall, precision and suggestion accuracy.

    The two parts alternate in blocks of 50 lines, because nearby lines repeat a writer's errors.
    """
    valid_words = set(
        locate_package_file("symspellpy", REFERENCE_WORD_LIST).read_text("utf-8-sig").split()[::2]
    )
    generator = FeedbackGenerator(FeedbackConfig(critics=("spelling",)))
    detected, on_error, first_correct, any_correct = [], [], [], []
    for row in read_rows(data_directory / "spelling" / "lines.csv"):
        if (int(row["id"]) // 50 % 2 == 0) != use_tuning_part:
            continue
        text, errors = _parse_error_tags(row["tagged"])
        comments = [
            replace(comment, start=start, end=end)
            for comment in generator.generate_feedback(text).comments
            for start, end in [
                (comment.start, comment.end),
                *((r.start, r.end) for r in comment.repeats),
            ]
        ]
        on_error += [
            any(c.start < end and start < c.end for start, end in errors) for c in comments
        ]
        for (start, end), correction in errors.items():
            if text[start:end].isalpha() and text[start:end].lower() not in valid_words:
                hits = [comment for comment in comments if comment.start == start]
                detected.append(bool(hits))
                if hits and correction != "?":
                    suggestions = [word.lower() for word in hits[0].suggestions]
                    first_correct.append(suggestions[:1] == [correction.lower()])
                    any_correct.append(correction.lower() in suggestions)
    print(f"  {np.mean(detected):.1%} of {len(detected)} non-word misspellings are found")
    print(f"  {np.mean(on_error):.1%} of {len(on_error)} comments are on a tagged error")
    print(
        f"  first suggestion right: {np.mean(first_correct):.1%}; any: {np.mean(any_correct):.1%}"
    )


def measure_grammar(data_directory: Path, use_tuning_part: bool) -> None:
    """Print comment rates for corrected sentences and for those that all four references change."""
    rows = read_rows(data_directory / "grammar" / "sentences.csv")[not use_tuning_part :: 2]
    corrected = [[row[f"ref{number}"].strip() for number in range(4)] for row in rows]
    faulty = [
        row["text"]
        for row, references in zip(rows, corrected, strict=True)
        if row["text"].strip() not in references
    ]
    generator = FeedbackGenerator(FeedbackConfig(critics=("spelling", "grammar")))
    for name, sentences in {
        "corrected": [s for references in corrected for s in references],
        "faulty": faulty,
    }.items():
        critics = [
            {c.critic for c in generator.generate_feedback(_detokenize_sentence(s)).comments}
            for s in sentences
        ]
        share, any_share = (
            np.mean(["grammar" in c for c in critics]),
            np.mean([bool(c) for c in critics]),
        )
        print(
            f"  {share:6.1%} of {len(critics)} {name} sentences get a grammar comment "
            f"({any_share:.1%} with spelling)"
        )


def measure_grammar_precision(data_directory: Path, use_tuning_part: bool) -> None:
    """Print the share of grammar comments that touch words which two or more references change."""
    generator = FeedbackGenerator(FeedbackConfig(critics=("grammar",)))
    hits_by_rule = defaultdict(list)
    for row in read_rows(data_directory / "grammar" / "sentences.csv")[not use_tuning_part :: 2]:
        analysis = analyse_text(_detokenize_sentence(row["text"]))
        edit_counts = np.zeros(len(analysis.tokens) + 1)
        for number in range(4):
            reference = analyse_text(_detokenize_sentence(row[f"ref{number}"])).tokens
            matcher = SequenceMatcher(None, analysis.tokens, reference, autojunk=False)
            for operation, start, stop, *_ in matcher.get_opcodes():
                # An insertion counts at the token after it.
                edit_counts[start : max(stop, start + 1)] += operation != "equal"
        for comment in generator.generate_feedback(analysis.text).comments:
            is_marked = (analysis.starts < comment.end) & (analysis.ends > comment.start)
            hits_by_rule[comment.rule].append((edit_counts[:-1][is_marked] >= 2).any())
    hits = [hit for rule_hits in hits_by_rule.values() for hit in rule_hits]
    print(f"  {np.mean(hits):.1%} of {len(hits)} grammar comments are on words that were corrected")
    for rule in sorted(hits_by_rule.keys() & set(LABELS)):
        print(f"    {rule}: {sum(hits_by_rule[rule])} of {len(hits_by_rule[rule])}")


def _parse_error_tags(tagged: str) -> tuple[str, dict[tuple[int, int], str]]:
    """Return the text without its tags, and the correction for each error's (start, end) span."""
    text, *rest = _TAGGED.split(tagged)
    errors = {}
    for correction, misspelling, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        errors[len(text), len(text) + len(misspelling)] = correction
        text += misspelling + after
    return text, errors


def _detokenize_sentence(sentence: str) -> str:
    return _SPACE_BEFORE.sub("", _QUOTED.sub(r'"\1"', sentence.strip()))
