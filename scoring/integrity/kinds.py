"""The kinds of integrity flag, with a title for each."""

KINDS = {
    "disguised": "Disguised characters",
    "hidden_text": "Hidden text",
    "repeated": "Repeated passages",
    "mostly_prompt": "Mostly the prompt",
    "mostly_source": "Mostly the source",
    "off_topic": "Off topic",
    "nonsense": "Shuffled or nonsense",
    "padded": "Padded with unrelated text",
    "buzzwords": "Seeded with buzzwords",
    "vague": "Says little that is specific",
    "underrated": "Short, but may be strong",
    "too_short": "Too short",
    "other_language": "Another language",
    "unusual": "Unlike the other essays",
    "copied": "Wording shared with another text",
    "paraphrased": "Close paraphrase of another text",
}
