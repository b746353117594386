"""The essay encoder's part of the combined method."""

from dataclasses import replace

import numpy as np
import pytest

from scoring.embeddings.encoder import EncoderMismatchError
from scoring.embeddings.transformer.checkpoints import DIMENSIONS, ENGLISH
from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.estimators.essay.fitting import fit_scorer
from scoring.features.encoder_quality import directions
from scoring.features.encoder_quality.extractor import compute_quality
from scoring.model import Model
from scoring.rubric_training import RubricTraining
from scoring.settings import Settings
from scoring.task import Essay, PooledPrompt, Task, Trait
from scoring.text.analysis import analyse_text
from scoring.training import Training
from tests.support.heart_essays import SCALE, TASK, generate_essay_text, make_heart_essays
from trainers.encoder_quality import fitting

FAULTY = "My sister she want be doctor because like help the peoples who is sick and no have money."
PLAIN = "My sister wants to be a doctor because she likes to help sick people who have no money."
DEVELOPED = "Moved by the plight of patients who cannot afford care, my sister aspires to medicine."
VAGUE = "There are many aspects to this subject, and each of them is important in various ways."


def test_stored_directions_are_those_of_the_passages(essay_encoder):
    stored = directions.load_directions(essay_encoder.name)[:-1]
    computed = fitting.compute_directions(essay_encoder)[:-1]
    # Quantised products differ slightly between processors.
    assert min(np.corrcoef(*pair)[0, 1] for pair in zip(stored.T, computed.T, strict=True)) > 0.98


def test_quality_features_separate_passages_on_an_unseen_topic(essay_encoder):
    analyses = [analyse_text(text, "en") for text in (FAULTY, PLAIN, DEVELOPED, VAGUE, "")]
    values = compute_quality(essay_encoder.name, essay_encoder.encode_essays(analyses))
    accuracy, sophistication, substance = values[:4].T
    assert (accuracy.argmin(), sophistication.argmax(), substance.argmin()) == (0, 2, 3)
    assert np.isnan(values[4]).all()


def test_learners_errors_lower_language_more_than_content_without_grades(essay_encoder):
    task = Task((Trait("content", SCALE), Trait("language", SCALE)))
    essays = [Essay(str(index), text) for index, text in enumerate((FAULTY, PLAIN, DEVELOPED))]
    faulty, plain = (r.scores for r in Training(task, essays).fit().score([FAULTY, PLAIN]))
    content_loss, language_loss = (plain[name].raw - faulty[name].raw for name in plain)
    assert language_loss > content_loss + 0.7


def test_encoder_weight_is_learnt_for_each_trait():
    generator, count = np.random.default_rng(0), 240
    levels, hidden = generator.integers(1, 7, (2, count))
    task = replace(TASK, traits=(Trait("visible", SCALE), Trait("hidden", SCALE)))
    essays = [
        Essay(
            str(n), generate_essay_text(levels[n], n), {"visible": levels[n], "hidden": hidden[n]}
        )
        for n in range(count)
    ]
    training = Training(task, essays)
    plain_set = training.get_training_set(training.build_space())
    # Only the embeddings reveal the hidden trait, and they are noise for the visible one.
    embeddings = generator.normal(size=(count, DIMENSIONS)).astype(np.float32)
    embeddings[:, :100] += plain_set.grades[:, 1:] / 2
    encoded = [replace(e, embedding=v) for e, v in zip(plain_set.essays, embeddings, strict=True)]
    encoded_set = replace(plain_set, essays=encoded, encoder_name=ENGLISH.name)

    without, with_encoder = (
        [np.corrcoef(item.grades, item.estimates)[0, 1] for item in fit_scorer(s).leave_one_out]
        for s in (plain_set, encoded_set)
    )
    assert without[1] < 0.3 and with_encoder[1] > 0.9
    assert with_encoder[0] > without[0] - 0.02


def test_each_text_is_encoded_once_and_stored_model_needs_its_encoder(essay_encoder, encoded_texts):
    essays = make_heart_essays(12)
    pool = [PooledPrompt("earlier", TASK, tuple(essays[:6]))]
    texts = [essay.text for essay in essays[6:]]
    for graded_count in (0, 3):
        prompt_essays = [
            e if n < graded_count else Essay(e.id, e.text) for n, e in enumerate(essays[6:])
        ]
        model = Training(TASK, prompt_essays, rubric=RubricTraining(TASK, pool).fit()).fit()
        results = model.score(texts, explain=True)

    assert sorted(encoded_texts) == sorted({essay.text for essay in essays})
    assert model.encoder_name == essay_encoder.name
    stored = Model.from_bytes(model.to_bytes())
    assert [stored.score([text], explain=True)[0] for text in texts] == results
    assert stored.score([""])[0].code == "blank"
    with suppress_essay_encoder(), pytest.raises(EncoderMismatchError):
        stored.score(texts)


def test_single_methods_encode_nothing(essay_encoder, encoded_texts):
    model = Training(TASK, make_heart_essays(12), Settings(method="iea")).fit()
    model.score([PLAIN])
    assert (model.encoder_name, encoded_texts) == (None, [])
