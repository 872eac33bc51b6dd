"""The warnings about a text itself. The samples are model-written."""

import textwrap

import pytest

from coco.text.checks import count_words, text_warnings
from coco.text.normalise import normalise

ENGLISH = {
    "story": "The ferry was late again, so we walked along the harbour wall and counted boats until the rain came.",
    "short": "Love it!",
    "smiley": "Great phone :) <3",
    "learner": "i am agree becuase studant need more time for lern , techer no give many homwork in my contry school .",
    "shouting": "PLEASE DO NOT LEAVE BICYCLES IN THE HALL, AS THEY BLOCK THE FIRE DOOR AND WILL BE REMOVED.",
    "figures": "Revenue rose 4.5% to $1,200 million in 2019, from $1,148 million in 2018, and margins were 12% to 14%.",
    "science": "Levels of IL-6 were higher in the treated mice (n = 12, p < 0.05) than in the controls, as was TNF-α.",
    "manual": "Call connect() before you send anything, and see https://example.org/docs for the options that it has.",
    "quoting": "She shrugged and said c'est la vie, which annoyed everyone who had waited for hours in the cold.",
    "advert": "Lightweight waterproof jacket. Two zipped pockets, adjustable hood, taped seams. Machine washable.",
}
NOT_PROSE = {
    "python": "def total(rows):\n    result = 0\n    for row in rows:\n        if row.is_valid():\n"
    "            result += row.price * row.count\n    return round(result, 2)\n",
    "c": '#include <stdio.h>\nint main(void) {\n  for (int i = 0; i < 9; i++) {\n    printf("%d", i);\n  }\n}\n',
    "javascript": "const names = users.filter((user) => user.active).map((user) => user.name);\nconsole.log(names);",
    "sql": "SELECT c.name, SUM(o.total) AS spent\nFROM customers c\nJOIN orders o ON o.customer_id = c.id\n"
    "WHERE o.year = 2020\nGROUP BY c.name\nORDER BY spent DESC;",
    "shell": 'for f in *.txt; do\n  grep -c "$1" "$f" | sort -n > "${f%.txt}.out" 2>/dev/null\ndone\n',
    "json": '{"name": "kettle", "price": 20, "tags": ["home", "steel"], "stock": {"north": 4, "south": 0}}',
    "minified": '{"name":"kettle","price":20,"tags":["home","steel"],"stock":{"north":4,"south":0}}',
    "yaml": "server:\n  host: 127.0.0.1\n  port: 8080\n  log_level: debug\n  paths:\n    - /var/www\n    - /srv/data\n",
    "log": "".join(f"2020-03-0{n} 12:00:0{n} ERROR Failed to connect to the server\n" for n in range(1, 7)),
    "syslog": "".join(f"Mar {n} 06:25:0{n} mill sshd[41{n}]: Closed by 10.0.0.{n}\n" for n in range(1, 7)),
    "csv": "name,city,age\n" + "Ann Lee,New York,31\nBo Chan,Los Angeles,45\n" * 4,
    "tsv": "name\tcity\tage\tscore\n" + "Ann\tLeeds\t31\t7.5\nBo\tYork\t45\t8.1\n" * 4,
    "table": "| Fruit | Colour | Taste |\n|---|---|---|\n" + "| the apple | red or green | sweet and sharp |\n" * 4,
    "numbers": " ".join(str(n * 37 % 101) for n in range(40)),
}
NOT_ENGLISH = {
    "french": "Le bateau était encore en retard, alors nous avons marché le long du port jusqu'à la pluie.",
    "german": "Die Fähre hatte wieder Verspätung, also gingen wir am Hafen entlang und zählten die Boote.",
    "spanish": "El barco llegó tarde otra vez, así que caminamos por el puerto y contamos las barcas hasta la noche.",
    "dutch": "De veerboot was weer te laat, dus we liepen langs de haven en het was koud toen de regen kwam.",
    "indonesian": "Kapal itu terlambat lagi, jadi kami berjalan di sepanjang pelabuhan sampai hujan turun.",
    "russian": "Паром опять опоздал, и мы пошли вдоль причала, считая лодки, пока не начался дождь.",
    "arabic": "تأخرت العبارة مرة أخرى، فمشينا على طول الميناء وعددنا القوارب حتى نزل المطر.",
    "hindi": "नाव फिर से देर से आई, इसलिए हम बंदरगाह के किनारे चलते रहे और बारिश होने तक नावें गिनते रहे।",
    "chinese": "渡轮又晚点了，于是我们沿着港口的堤岸散步，数着小船，一直到下起雨来。" * 3,
    "japanese": "フェリーがまた遅れたので、私たちは雨が降り出すまで港を歩きながら船を数えました。" * 3,
    "no language": "xqz vrrk plmt zzkw " * 12,
}


def warnings_of(text):
    return text_warnings(normalise(text, whole=True))


@pytest.mark.parametrize("name", ENGLISH)
def test_english_prose_has_no_warning_however_it_is_laid_out(name):
    text = ENGLISH[name]
    marked = "# " + " ".join(f"<i>**{word}**</i>" for word in text.split())
    for layout in (text, textwrap.fill(text, 12, break_long_words=False), text.replace(" ", "\t\xa0"), marked):
        assert warnings_of(layout) == []


@pytest.mark.parametrize("name", NOT_PROSE)
def test_not_prose(name):
    assert warnings_of(NOT_PROSE[name]) == ["not-prose"]


@pytest.mark.parametrize("name", NOT_ENGLISH)
def test_not_english(name):
    assert warnings_of(NOT_ENGLISH[name]) == ["not-english"]


def test_a_long_text_is_judged_by_more_than_its_opening():
    english = [ENGLISH["story"].replace("boats", f"{count} boats") for count in range(25)]
    german = [NOT_ENGLISH["german"].replace("die Boote", f"{count} Boote") for count in range(200)]
    assert warnings_of(" ".join(english + german)) == ["not-english"]


def test_look_alikes_are_obfuscation_and_not_another_language():
    assert warnings_of(ENGLISH["advert"].translate(str.maketrans("aeopc", "аеорс"))) == ["obfuscated"]


@pytest.mark.parametrize("text", ["", "\uffff\ufdd0 \U0010ffff odd"])
def test_nothing_to_judge(text):
    assert warnings_of(text) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [("", 0), ("Love it!", 2), ("a well-known fact - isn't it ?\n42", 6), ("我们在家 ok", 3), ("! ! 😀", 0)],
)
def test_count_words(text, words):
    assert count_words(text) == words
