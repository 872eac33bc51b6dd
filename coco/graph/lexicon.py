"""The English words that the capitalisation rules need to know, all in lower case."""

from spacy.lang.en.stop_words import STOP_WORDS

from coco.text.sentences import TITLE_ABBREVIATIONS, word_set

FUNCTION_WORDS = frozenset(STOP_WORDS) | word_set("wo ai let oh ok okay yeah hey hi hello dear thank thanks like")

DATES = word_set(
    "monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays "
    "sundays january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)

# Written with a capital, but the name of nothing.
NOT_NAMES = DATES | word_set(
    "i ok tv ceo cfo cto coo dna rna suv dvd cd pc phd ph.d mp mps am pm a.m p.m et pt est edt gmt utc pst bc ad "
    "id iq gdp gps faq pdf q vip dj ii iii iv fig figure table chapter section no web thanksgiving christmas easter"
)

# A name starts after these.
TITLES = TITLE_ABBREVIATIONS | word_set(
    "president minister secretary senator governor mayor chancellor premier ambassador representative congressman "
    "congresswoman speaker chairman chairwoman chair director commissioner chief officer executive spokesman "
    "spokeswoman attorney prosecutor judge sheriff detective inspector sergeant lieutenant captain colonel commander "
    "admiral professor doctor coach manager editor correspondent superintendent administrator leader ceo sir dame "
    "miss pope king queen prince princess sheikh bishop archbishop cardinal rabbi reverend agent councilman adviser "
    "marshal presidents senators judges justices mayors striker defender midfielder goalkeeper hurricane typhoon"
)
# These are part of a title when they stand next to one.
TITLE_PARTS = word_set(
    "prime vice deputy assistant associate acting former senior general foreign interior finance majority minority "
    "defense defence managing special staff district press crown justice police fire field"
)

# Lower-case words inside a name.
PARTICLES = word_set("al el bin ibn de del della der den di da dos du la le van von &")
# "Bank of England" is one name and "Smith of England" two: what may come before "of", "for" or "on" in a name.
HEADS = word_set(
    "academy act administration agency alliance army association bank battle bay bill board book bureau center "
    "centers centre chamber church city coalition college commission committee conference congress convention council "
    "court day declaration department district division duchess duke federation foundation friends fund game gulf "
    "hall house institute institutes institution isle journal kingdom league lord ministry movement museum office "
    "organisation organization party republic school sea service society state states statue strait treaty union "
    "university war library tower port observatory network awards"
)

# Ordinary words that often open a sentence, and that neither their ending nor the text itself need give away.
OPENERS = word_set(
    "add adding ahead allow amid apart apply aside ask avoid based begin best better big born bring build change "
    "check children choose click close come compare consider contact continue create current data day deep despite "
    "early earlier end ensure enter eventually finally find follow furthermore given going good great half hard help "
    "high imagine important include inside instead join keep known large late later learn leave life like likewise "
    "little local long look love low maybe media meet men money need new nice note old open outside overall people "
    "plus police prior public read recent remember remove research right run said second select set share sign "
    "similar small social soon sorry start stay step stop sure talk tell think time today tomorrow tonight try turn "
    "unlike update use video visit wait want watch water welcome women work write year yesterday young "
    "opinion home fellow fast legal expect forget identify vote climate blood book thirty seventy eighty ninety "
    "fourth fifth human modern personal global technology science history music art food health business family "
    "society government education access failure use lack fear growth success study support energy nature culture"
)
# Of those, the ones that open names as well: "New York".
NAME_OPENERS = word_set("new great big little old long high human modern global public social young united")

ALSO_FIRST_NAMES = word_set("April June August Jan")
ALSO_SURNAMES = word_set("king queen prince pope bishop judge cardinal")
# Their possessive is inside a name: "Women's Health Program".
POSSESSORS = word_set("women men children people mother father sheriff workers valentine year king queen")
# Title case leaves these small.
SMALL_WORDS = word_set("a an and as at but by for from in into is of on or the to vs. with")

NATIONALITIES = word_set(
    "Afghan African American Arab Argentine Argentinian Asian Australian Austrian Belgian Brazilian British Canadian "
    "Catholic Chilean Chinese Colombian Cuban Czech Danish Democrat Democratic Dutch Egyptian English Ethiopian "
    "European Filipino Finnish French German Greek Haitian Hindu Hungarian Indian Indonesian Iranian Iraqi Irish "
    "Islamist Israeli Italian Japanese Jewish Jordanian Kenyan Korean Kurdish Lebanese Libyan Malaysian Mexican "
    "Muslim Nigerian Norwegian Pakistani Palestinian Polish Portuguese Republican Russian Scottish Serbian Somali "
    "Spanish Sudanese Swedish Swiss Syrian Thai Tunisian Turkish Ukrainian Venezuelan Vietnamese Welsh Yemeni"
)
