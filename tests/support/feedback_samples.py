"""Model-written sources and drafts about bees, in English and in French."""

SOURCE = """\
# Life in the hive

A hive holds one queen and thousands of workers. The queen lays eggs all summer long. Young \
workers feed the larvae and build combs of wax. Older workers guard the entrance against wasps.

# Making honey

Foragers suck nectar from flowers and carry it home. Other bees fan the nectar with their wings \
until most of its water is gone. The thick honey is sealed in cells and eaten during the winter.

# Dangers

Pesticides sprayed on crops poison the insects that visit them. A tiny mite called varroa spreads \
disease from colony to colony. Beekeepers lose many colonies to these threats every year.
"""
HIVE = "The queen is the bee who lays the eggs, while the workers build wax combs and feed larvae."
HONEY = "Honey starts as nectar from flowers, which bees dry with their wings and save for winter."
DANGERS = "Many colonies die because of poisonous pesticides and a mite that carries disease."
SUMMARY = f"{HIVE} {HONEY} {DANGERS}"
OFF_TOPIC_SENTENCE = "My cousin scored two goals in the football match on Saturday."
RESTATED = "Pesticides and a disease-carrying mite kill many of the colonies."

FRENCH_SOURCE = """\
# La vie de la ruche

Une ruche abrite une reine et des milliers d'ouvrières. La reine pond des œufs tout l'été. Les \
jeunes ouvrières nourrissent les larves et bâtissent des rayons de cire.

# Le miel

Les butineuses aspirent le nectar des fleurs. D'autres abeilles le sèchent en battant des ailes. \
Le miel épais est stocké dans les alvéoles pour l'hiver.

# Les dangers

Les pesticides répandus sur les cultures empoisonnent les insectes. Un acarien, le varroa, \
transmet des maladies. Les apiculteurs perdent chaque année beaucoup de colonies.
"""
FRENCH_HIVE = "Dans la ruche, la reine pond les œufs et les ouvrières s'occupent des larves."
FRENCH_HONEY = "Pour faire du miel, les abeilles sèchent le nectar des fleurs avant l'hiver."
FRENCH_DANGERS = "Beaucoup de colonies meurent à cause des pesticides et des maladies du varroa."
FRENCH_SUMMARY = f"{FRENCH_HIVE} {FRENCH_HONEY} {FRENCH_DANGERS}"
FRENCH_OFF_TOPIC_SENTENCE = "Mon cousin a marqué deux buts pendant le match de football samedi."
FRENCH_RESTATED = "Les maladies du varroa et les pesticides tuent beaucoup de colonies."
