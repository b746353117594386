import pytest

from scoring.errors import InputError
from scoring.scale import Scale
from scoring.task import Trait

NAMES_BY_KIND = {
    "content": ["Ideas and Content", "prompt_adherence", "Use of evidence", "Inhalt", "Idées"],
    "organisation": ["organization", "Text structure", "cohesion", "Kohärenz", "Coesão"],
    "language": ["word_choice", "SentenceFluency", "Sentence structure", "grammar", "Vocabulario"],
    "mechanics": ["conventions", "SPaG", "Grammar and spelling", "Ortografía", "Rechtschreibung"],
    "none": ["score", "Overall language", "Content and organisation", "Keyword", "", "写作"],
}


@pytest.mark.parametrize("kind", NAMES_BY_KIND)
def test_undeclared_kind_is_inferred_from_the_name(kind):
    names = NAMES_BY_KIND[kind]
    assert {name: Trait(name, Scale(1, 6)).kind for name in names} == dict.fromkeys(names, kind)


def test_declared_kind_overrides_the_name():
    assert Trait("Spelling", Scale(1, 6), "none").kind == "none"


def test_unknown_kind_is_rejected():
    with pytest.raises(InputError, match='"style" is not a kind of trait'):
        Trait("Voice", Scale(1, 6), "style")
