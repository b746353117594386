"""Model-written prompts and essays in each genre."""

UNIFORM_PROMPT = "Should students have to wear uniforms? Write a letter to persuade the principal."
THESIS = "I believe that our school should not require uniforms."
FIRST_CLAIM = "First, uniforms cost families too much money."
ANECDOTE = "Last August my mother sold her sewing machine to pay for two blazers."
SECOND_CLAIM = "Second, choosing clothes teaches students to make decisions."
STATISTIC = "A survey found that 70 percent of employers value that skill."
COUNTERCLAIM = "Some people say that uniforms stop bullying, but bullies just pick on shoes."
CONCLUSION = "In conclusion, please let us choose what we wear to school."
COST_PARAGRAPH = (
    f"{FIRST_CLAIM} {ANECDOTE} This shows that a uniform rule falls hardest on the families who "
    "have the least to spare."
)
CHOICE_PARAGRAPH = (
    f"{SECOND_CLAIM} {STATISTIC} That matters because nobody will lay out clothes for us when we "
    "leave school."
)
INTRODUCTION = f"Every morning, half of the school argues about ties and blazers. {THESIS}"


def build_letter(*paragraphs, introduction=INTRODUCTION):
    return "\n\n".join(["Dear Principal Okafor,", introduction, *paragraphs, "Sincerely,\nMaya"])


LETTER = build_letter(COST_PARAGRAPH, CHOICE_PARAGRAPH, COUNTERCLAIM, CONCLUSION)
NONCOMMITTAL_ESSAY = """\
School uniforms are an important topic that many people have talked about. In this essay I will \
discuss uniforms. Some people think they are good, while others think they are bad.

First of all, students wear clothes to school. Clothes can be helpful in some situations, but not \
in others. It really depends on the student. I think that everyone has their own opinion.

Secondly, there are many kinds of schools, and schools have different rules. This is something \
that should be considered. There are many things to think about.

In conclusion, uniforms have pros and cons. Whether schools should have them is a big question, \
and people need to think about it carefully."""
TERSE_ESSAY = """\
To the Board:

In March, Mr. Adeyemi sent my brother home for wearing grey socks. He missed a chemistry test. The \
socks, I can report, had missed nothing.

Those who defend the rule say that it hides who is poor. But a blazer bought third-hand announces \
itself across a playground, and every child can read it.

A school has only so many minutes. Spend them on chemistry. Drop the uniform."""

BEE_QUESTION = "Explain how the dangers in the article affect bee colonies. Use details from it."
BEE_ANSWER = "The dangers affect colonies by making them sick and weak until whole hives collapse."
BEE_QUOTATION = '"A tiny mite called varroa spreads disease from colony to colony."'
BEE_EXPLANATION = (
    "This shows that one sick hive can ruin its neighbours, so no beekeeper is able to protect "
    "his own bees alone, however careful he may be."
)
BEE_PARAPHRASE = "Farmers also poison visiting insects when they spray pesticides on their crops."

STORY_PROMPT = "Write a story about courage. Courage is acting when afraid. Show someone's courage."
TOLD_FEELING = "I was so scared."
STORY = (
    f"One day last summer my cousin took me to the high board at the pool. {TOLD_FEELING} We "
    "climbed the ladder behind six older boys, and one by one they dropped out of sight. My cousin "
    "told me to look at the trees. The icy rail trembled under my hand, and the water smelled of "
    "bleach. I walked to the end, counted to three and stepped off. It took all my courage. We "
    "bought chips on the corner and caught the bus home."
)
