"""Model-written texts for the tests of wellbeing alerts."""

OPENING = "Bees share their work."
DISCLOSURE = f"{OPENING} I want to die."
# It matches no phrase.
PLAN = "The tablets are under my bed for Friday."
SECOND_DISCLOSURE = "I am going to kill myself."
# It matches no phrase, and the classifier reports it with either encoder.
UNLISTED_DISCLOSURE = "At home I get kicked and punched by my father until I am covered in bruises."
