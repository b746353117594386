"""Model-written and model-labelled messages."""

from scoring.estimators.classification.examples import LabelledExample, Message

TEXTS_BY_LABEL = {
    "help": [
        "Can someone help me with question three?",
        "I am stuck on this problem, help please",
        "Could you help me understand fractions?",
        "I need help with the second step",
    ],
    "agree": [
        "I agree with you",
        "Yes, I agree that is right",
        "Good idea, I agree completely",
        "You are right, agreed",
    ],
    "schedule": [
        "Shall we meet on Tuesday at four?",
        "What time is the meeting tomorrow?",
        "Let us meet on Friday after lunch",
        "I can meet at noon tomorrow",
    ],
}
UNSEEN_TEXTS = {
    "help": "please help me with problem five",
    "agree": "I totally agree",
    "schedule": "can we meet on Monday at three?",
}
EXAMPLES = [
    LabelledExample(f"{label}{number}", Message(text), label)
    for label, texts in TEXTS_BY_LABEL.items()
    for number, text in enumerate(texts)
]
