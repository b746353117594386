"""Real words that writers put for one another."""

from functools import cache
from string import ascii_lowercase

from scoring.text.resources import get_zipf_frequency, load_dictionary

_CONFUSION_SETS = """
    there,their,they're your,you're,you its,it's to,too,two then,than were,where,we're,wear of,off
    whose,who's no,know,now new,knew,know hear,here our,are,hour a,an,and by,buy,bye for,four
    one,won right,write weather,whether which,witch with,which affect,effect accept,except
    lose,loose quite,quiet,quit through,threw,though,thought peace,piece whole,hole week,weak
    would,wood been,bean,being see,sea son,sun meet,meat break,brake passed,past allowed,aloud
    advice,advise choose,chose life,live lives,life's breath,breathe principal,principle
    bored,board wait,weight way,weigh road,rode sight,site plain,plane tale,tail made,maid
    some,sum blue,blew red,read led,lead heard,herd brought,bought want,went,won't when,went
    his,he's,is has,as,his this,these,thus think,thing things,thinks form,from nothing,noting
    were,we're well,we'll,will lets,let's can't,cant won't,wont desert,dessert clothes,cloths,close
    personal,personnel later,latter safe,save belief,believe sense,since costumer,customer
    costumers,customers tired,tried trail,trial dairy,diary angel,angle hoping,hopping
    dinner,diner definitely,defiantly every,very ever,even,every who,how the,they,them
    he,the or,our on,one not,no,note feel,fell felt,left world,word country,county
"""
MIN_NEIGHBOUR_ZIPF = 3.5


@cache
def load_confusions() -> dict[str, tuple[str, ...]]:
    """Return, for each listed word, the words that it is confused with."""
    confusions: dict[str, set[str]] = {}
    for group in (entry.split(",") for entry in _CONFUSION_SETS.split()):
        for word in group:
            confusions.setdefault(word, set()).update(set(group) - {word})
    return {word: tuple(sorted(others)) for word, others in confusions.items()}


def find_neighbours(word: str, min_zipf: float = MIN_NEIGHBOUR_ZIPF) -> list[str]:
    """Return the English words one edit from `word`, except those that change only its ending."""
    splits = [(word[:index], word[index:]) for index in range(len(word))]
    edits = {
        edit
        for head, tail in splits
        for letter in ("", *ascii_lowercase)
        for edit in (head + letter + tail, head + letter + tail[1:], head + tail[1::-1] + tail[2:])
    }
    return sorted(
        edit
        for edit in edits & load_dictionary("en")
        if edit.rstrip("sd") != word.rstrip("sd") and get_zipf_frequency(edit, "en") >= min_zipf
    )
