"""The upgrade table: what each archive format changed in the one before it.

To rename, add or drop a stored class or field, add rows under the next format number, and run
`python -m tests.compatibility.schema`. Never edit a format that has been released.
"""

from collections.abc import Mapping, Sequence

from scoring.archive.upgrades import ClassUpgrade, StoredObject

# The weights that the thresholds of formats 1 and 2 were fitted to.
_FORMAT_2_INDICATOR_MODELS = StoredObject(
    "IndicatorModels",
    {
        "padding_weights": {
            "topicality of its content words": -0.08,
            "the same, where negative": -0.2,
            "topicality of its function words": -0.48,
            "its key words": -0.48,
            "pairs of words shared with the rest": -0.5,
            "root of its length": 1.31,
            "root of its topicality": -0.75,
            "root of its key words": -0.84,
            "root of the rarity of words shared with the rest": -0.96,
            "root of the rest's key words, for its length": 0.47,
            "ends that are ends of sentences": 1.6,
            "closes the essay": 0.9,
            "more misspellings": -0.7,
            "longer words": 0.38,
            "change in misspellings": 0.6,
            "change in word length": 0.36,
            "change in first person": 0.3,
            "change in third person": 0.16,
            "change in capitals": 0.2,
            "change in punctuation": 0.24,
            "change in pairs that the class uses": 0.63,
        },
        "off_topic_weights": {
            "intercept": 4.0,
            "repetition of words that the class lacks": 7.0,
            "atypical function words": 13.0,
            "topicality of its content words": -5.5,
            "logarithm of its key words": -3.4,
            "inverse of its length": -35.0,
        },
        "topic_profile": None,
    },
)

# Format 1 is the first, so it changed nothing.
UPGRADES: Mapping[int, Sequence[ClassUpgrade]] = {
    1: (),
    2: (
        ClassUpgrade("Adjustment", "PlattScaling"),
        ClassUpgrade(
            "Bank",
            "ExampleIndex",
            renamed_fields={"meanings": "embeddings", "indexes": "term_indexes"},
        ),
        ClassUpgrade("Basics", "RuleBasedDetector", renamed_fields={"topic": "topic_stems"}),
        ClassUpgrade("Bells", "RbfExpansion", renamed_fields={"heights": "coefficients"}),
        ClassUpgrade(
            "Calibration",
            "ProbabilityCalibration",
            within="Classifier.calibration",
            renamed_fields={"sharpness": "inverse_temperature", "adjustment": "platt_scaling"},
        ),
        ClassUpgrade(
            "Calibration",
            "ScoreCalibration",
            within="Scores.fitted",
            renamed_fields={
                "centre": "grade_mean",
                "spread": "grade_sd",
                "stretch": "variance_matching_factor",
                "reach": "interval_quantile",
                "between_points": "has_fractional_grades",
            },
        ),
        ClassUpgrade(
            "Calibration",
            "ProbabilityCalibration",
            within="Labels.fitted",
            renamed_fields={"sharpness": "inverse_temperature", "adjustment": "platt_scaling"},
        ),
        ClassUpgrade(
            "Calibration",
            "ScoreCalibration",
            within="Regression.calibration",
            renamed_fields={
                "centre": "grade_mean",
                "spread": "grade_sd",
                "stretch": "variance_matching_factor",
                "reach": "interval_quantile",
                "between_points": "has_fractional_grades",
            },
        ),
        ClassUpgrade("Check", "LeaveOneOutPrediction"),
        ClassUpgrade(
            "Checklist", "BinaryFeatureEncoder", renamed_fields={"stem_runs": "stem_ngrams"}
        ),
        ClassUpgrade(
            "Classifier",
            renamed_fields={
                "weights": "kernel_weights",
                "ids": "example_ids",
                "least_fit": "min_support",
                "checks": "held_out_predictions",
            },
        ),
        ClassUpgrade("Coherence", "CoherenceExtractor"),
        ClassUpgrade("Continuum", "ContinuumExtractor"),
        ClassUpgrade(
            "Describer", "DenseFeatureExtractor", renamed_fields={"mean_word": "mean_word_vector"}
        ),
        ClassUpgrade("Discourse", "DiscourseExtractor"),
        ClassUpgrade(
            "Expectations",
            "CohortDetector",
            renamed_fields={
                "usage": "statistics",
                "norms": "thresholds",
                "usual_words": "median_word_count",
                "most_words": "max_word_count",
            },
        ),
        ClassUpgrade("Expert", renamed_fields={"bank": "examples"}),
        ClassUpgrade("Given", "PromptPhraseIndex", within="Guard.given"),
        ClassUpgrade(
            "Given",
            "PromptVocabulary",
            within="ProxyGauge.given",
            renamed_fields={"runs": "ngrams", "longest_keyword": "max_keyword_length"},
        ),
        ClassUpgrade(
            "Guard",
            "ValidityChecker",
            renamed_fields={
                "given": "phrase_index",
                "knows_language": "is_language_supported",
                "expectations": "detector",
            },
        ),
        ClassUpgrade(
            "Index", "TermIndex", renamed_fields={"rarity": "idf", "size": "example_count"}
        ),
        ClassUpgrade("Labels", "LabelTarget", renamed_fields={"fitted": "calibration"}),
        ClassUpgrade("Learners", "FoldEnsemble"),
        ClassUpgrade(
            "LeftOut",
            "LeaveOneOutEstimates",
            renamed_fields={"standing": "z_scores", "effects": "contributions"},
        ),
        ClassUpgrade(
            "Likeness",
            "ReferenceSimilarityExtractor",
            renamed_fields={"measure": "feature_spec", "best_only": "use_maximum"},
        ),
        ClassUpgrade("Mark", "AnswerPrediction", renamed_fields={"words": "word_count"}),
        ClassUpgrade(
            "Marker",
            "ShortAnswerScorer",
            renamed_fields={
                "reader": "preprocessor",
                "right_answers": "reference_texts",
                "line": "prior_endpoints",
                "spread": "target_std",
                "outcomes": "target",
                "waived": "waived_contradictions",
                "known": "known_grades",
                "telling": "discriminative_terms",
            },
        ),
        ClassUpgrade(
            "Measure",
            "FeatureSpec",
            renamed_fields={"more": "high_label", "less": "low_label", "prior": "prior_weight"},
        ),
        ClassUpgrade("Model", renamed_fields={"guard": "validity_checker"}),
        ClassUpgrade("NearestEssays", "NearestEssaysExtractor"),
        ClassUpgrade(
            "Network",
            "MaxPoolingNetwork",
            renamed_fields={
                "detectors": "hidden_weights",
                "thresholds": "hidden_biases",
                "effects": "output_weights",
                "level": "output_biases",
            },
        ),
        ClassUpgrade("Norms", "Thresholds"),
        ClassUpgrade(
            "ProxyGauge",
            "ProxyExtractor",
            renamed_fields={"given": "prompt_vocabulary", "measures": "feature_specs"},
        ),
        ClassUpgrade("Readability", "ReadabilityExtractor"),
        ClassUpgrade(
            "Reader", "AnswerPreprocessor", renamed_fields={"respeller": "spelling_corrector"}
        ),
        ClassUpgrade(
            "Regression",
            "AnswerRegressor",
            within="Marker.regression",
            renamed_fields={
                "describer": "feature_extractor",
                "wording": "ngram_weights",
                "factors": "scale_factors",
                "weights": "kernel_weights",
                "checklist": "binary_encoder",
                "learners": "ensembles",
                "shares": "blend_weights",
            },
        ),
        ClassUpgrade(
            "Regression",
            "TraitRegression",
            within="Scorer.regressions",
            renamed_fields={
                "surface": "predictor",
                "typical": "baseline",
                "typical_views": "ngram_baselines",
            },
        ),
        ClassUpgrade("Respeller", "SpellingCorrector", renamed_fields={"words": "vocabulary"}),
        ClassUpgrade(
            "Scorer",
            "EssayScorer",
            renamed_fields={
                "gauges": "extractors",
                "wording": "ngram_weights",
                "left_out": "leave_one_out",
                "ids": "essay_ids",
                "directions": "unit_vectors",
            },
        ),
        ClassUpgrade("Scores", "ScoreTarget", renamed_fields={"fitted": "calibration"}),
        ClassUpgrade(
            "SentenceMatch", "SentenceMatchExtractor", renamed_fields={"measure": "feature_spec"}
        ),
        ClassUpgrade("ShortModel", "ShortAnswerEstimator", renamed_fields={"markers": "scorers"}),
        ClassUpgrade(
            "Space",
            renamed_fields={"members": "essay_signatures", "as_new": "out_of_sample_factors"},
        ),
        ClassUpgrade("Standardiser", renamed_fields={"centre": "means", "factor": "inverse_sds"}),
        ClassUpgrade("Surface", "KernelPredictor", renamed_fields={"bells": "expansions"}),
        ClassUpgrade("Syntax", "SyntaxExtractor"),
        ClassUpgrade(
            "Topicality",
            "TopicalityExtractor",
            renamed_fields={"pooled": "group_vectors", "leads": "grade_offsets"},
        ),
        ClassUpgrade(
            "Trees",
            "BoostedTrees",
            renamed_fields={"questions": "split_features", "leaves": "leaf_values"},
        ),
        ClassUpgrade("Typicality", "TypicalityExtractor"),
        ClassUpgrade(
            "Usage",
            "CorpusStatistics",
            renamed_fields={
                "users": "document_frequency",
                "uses": "collection_frequency",
                "words": "word_count",
                "members": "essay_signatures",
            },
        ),
        ClassUpgrade("VectorLength", "VectorLengthExtractor"),
        ClassUpgrade("Wording", "NgramWeights"),
    ),
    3: (
        ClassUpgrade("CohortDetector", added_fields={"models": _FORMAT_2_INDICATOR_MODELS}),
        ClassUpgrade("Explanation", added_fields={"sentences": ()}),
        ClassUpgrade("FeatureSpec", dropped_fields=("high_label", "low_label")),
        ClassUpgrade("RuleBasedDetector", added_fields={"prompt_stems": None}),
        ClassUpgrade("ValidityChecker", added_fields={"substance_detector": None}),
        ClassUpgrade(
            "EssayScorer",
            added_fields={
                "encoder_name": None,
                "embedding_scaler": None,
                "rubric": None,
                "trait_kinds": (),
            },
        ),
        ClassUpgrade("Trait", added_fields={"kind": ""}),
        ClassUpgrade(
            "TraitRegression", added_fields={"embedding_slopes": None, "rubric_term": None}
        ),
    ),
}


def get_current_format() -> int:
    return max(UPGRADES)
