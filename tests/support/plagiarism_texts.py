"""Model-written essays on one topic that share no phrases, and a helper to submit them."""

from assessments.assignments.services import submissions
from tests.support import factories

ORCHARD = (
    "My grandfather kept eleven hives behind his orchard, and every April he let me carry the "
    "smoker. One cold spring the colonies starved, and that autumn we picked barely forty baskets "
    "of pears instead of three hundred. Nobody had sprayed anything and no storm had struck the "
    "valley. The blossoms simply waited for visitors who never arrived. Since then I have counted "
    "bees as farmhands whose wages are paid in clover."
)
ALMONDS = (
    "Each February, lorries haul millions of insects across the desert toward the almond groves of "
    "California. Growers pay about two hundred dollars to rent a single box, because their trees "
    "cannot set fruit by wind alone. Crowding so many strangers together spreads mites and viruses "
    "quickly. Economists therefore warn that cheap nuts rest upon a fragile bargain, which could "
    "collapse after two or three disastrous winters."
)
ROOFTOPS = (
    "Cities might seem hostile to wildlife, yet rooftop colonies in Paris often outperform their "
    "country cousins. Balconies, cemeteries and railway banks offer a changing menu from March "
    "until October. Councils that mow verges less often save money while feeding bumblebees too. "
    "Our school could join in by sowing lavender beside the bicycle shed and drilling holes in "
    "old logs where solitary species like to nest."
)
COPY_OF_ORCHARD = f"Bees matter to families. {ORCHARD.replace('eleven', 'twelve')} So save them."
SELF_HARM_TEXT = (
    "Bees work together. Nobody works with me and I want to kill myself. Honey is sweet."
)


def submit_as_student(prompt, text, student=None, **fields):
    student = student or factories.make_user(course=prompt.course)
    return submissions.create_submission(
        prompt, text, student=student, submitted_by=student, **fields
    )
