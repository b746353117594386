"""Tests of name matching and masking."""

import unicodedata

import pytest

from assessments.privacy.services.erasure.names import NameMatcher, mask_spans

pytestmark = pytest.mark.usefixtures("isolated_erasure_log")


def mask_name(text, name="José Will", identifiers=("jw2031", "jw@school.example", "12")):
    occurrences = NameMatcher([name], identifiers).find_occurrences(text)
    return mask_spans(
        text, [occurrence.span for occurrence in occurrences if not occurrence.is_ambiguous]
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("by JOSE WILL.", "by █████████."),
        ("Will, José wrote", "██████████ wrote"),
        ("willjose_123_essay.docx", "████████_123_essay.docx"),
        ("José P. Will", "████████████"),
        (unicodedata.normalize("NFD", "ask José now"), "ask █████ now"),
        ("😀İ jose's hive", "😀İ ████'s hive"),
        ("jw2031, jw20311, jw@school.example", "██████, jw20311, █████████████████"),
        ("I asked Will about it", "I asked ████ about it"),
        ("Will we? We will, at 12.", "Will we? We will, at 12."),
        ("Josephine met Jose Marti", "Josephine met Jose Marti"),
    ],
)
def test_masking_preserves_length(text, expected):
    assert mask_name(text) == expected


def test_month_short_word_and_common_phrase_are_ambiguous():
    assert mask_name("in May, with Xu, or xu", "May Xu") == "in May, with ██, or xu"
    assert mask_name("It will brown, Will Brown!", "Will Brown") == "It will brown, ██████████!"


def test_name_matches_in_unspaced_script():
    assert mask_name("我和王小明一起写", "小明 王") == "我和███一起写"
