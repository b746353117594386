"""The demo's essays as a cohort for validity tests, and texts that are outliers to it."""

import csv
import tomllib
from functools import cache
from importlib.resources import files

from scoring.integrity.validity import fit_validity_checker
from scoring.task import Markup, Task
from scoring.text.analysis import analyse_text

_DEMO = files("assessments") / "demo"
SOURCE = (_DEMO / "source.md").read_text("utf-8")
PROMPT = tomllib.loads((_DEMO / "demo.toml").read_text("utf-8"))["prompt"]
TASK = Task((), PROMPT, (SOURCE,))
with (_DEMO / "essays.csv").open(encoding="utf-8", newline="") as _file:
    TEXTS = [row["text"] for row in csv.DictReader(_file)]

ESSAY = (
    "I believe the council should remove the dam. The inspector found cracks in the wall, and a "
    "school sits right below it, so waiting is a risk to children. Removal also costs the town far "
    "less, because a state grant would pay for most of the work. The herring would be able to swim "
    "up the river again, and that would help the animals that eat them. Some people say that they "
    "will miss the pond. I understand that, but a safe river with a park beside it can be a good "
    "place for families too. For these reasons the town should vote to take the dam out."
)
UNRELATED = (
    "Last weekend my cousin and I baked banana bread for our neighbors. We forgot the sugar, so my "
    "cousin made me start over. Flour covered the kitchen by lunch, and my aunt laughed at my "
    "apron."
)
OFF_TOPIC = (
    f"{UNRELATED} Next month my cousin and I will try pizza dough. I think pineapple belongs on "
    "pizza, but my cousin says pineapple is disgusting. My aunt eats any pizza that we bake."
)
VAGUE = (
    "The dam is a topic that many people have many opinions about. Some people have one opinion "
    "about the issue, and other people have a different opinion. There are advantages and "
    "disadvantages to each side, and it is important to consider both of them. The town is "
    "affected in various ways, depending on the situation. Many factors are involved, and each "
    "factor plays a role. In conclusion, whether the dam should be removed is a decision that has "
    "to be made, and it is an important decision because it matters to so many people."
)
DENSE = (
    "Demolish the dam. Its fractured wall looms above a kindergarten, repairs would bankrupt the "
    "town, and a grant funds removal. Herring, ospreys and otters would reclaim the river; "
    "nostalgia for a silted pond hardly outweighs that."
)
GERMAN = (
    "Ich finde, dass der alte Damm abgerissen werden sollte, weil die Fische sonst nicht mehr den "
    "Fluss hinauf schwimmen können und die Reparatur für unsere kleine Stadt viel zu teuer wäre."
)


def fit_checker_on_texts(texts, task=TASK):
    analyses = [analyse_text(text, task.language) for text in texts]
    return fit_validity_checker(task, analyses, [Markup()] * len(analyses))


@cache
def get_cohort_checker(size=None):
    return fit_checker_on_texts(TEXTS[:size])[0]


def check_text_validity(text, checker=None, markup=None, language="en"):
    return (checker or get_cohort_checker()).check_essay(
        analyse_text(text, language), markup or Markup()
    )


def get_flag_kinds(result):
    return [flag.kind for flag in result.flags]


def get_flagged_spans(text, flag):
    return [text[start:end] for start, end in flag.spans]
