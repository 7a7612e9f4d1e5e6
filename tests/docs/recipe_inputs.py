"""The files that recipes.md reads, which the demo does not have."""

import json
import random

from tests.support import write

_draw = random.Random(0)
WORDS = sorted({"".join(_draw.choices("etaoinshrdlu", k=_draw.randint(3, 8))) for _ in range(2000)})
VOCABULARY = ["<pad>", "<unk>", "user", "assistant", *WORDS]
SHORT, CONTAMINATED, COPIES = range(10), range(40, 45), range(310, 330)


def prose(seed, length):
    return " ".join(random.Random(seed).choices(WORDS, k=length))


def web():
    texts = [prose(n, 10 if n in SHORT else 60 + n * 37 % 180) for n in range(310)]
    for number, question in zip(CONTAMINATED, exam(), strict=False):
        texts[number] += f" {question}"
    return [*texts, *(f"{texts[number - 300]} {WORDS[0]}" for number in COPIES)]


def exam():
    return [prose(1000 + number, 20) for number in range(30)]


def chats():
    roles = ["user", "assistant"] * 2
    return [
        [
            {"role": role, "content": prose(f"{n} {role} {i}", 3 + (n + i) % 9)}
            for i, role in enumerate(roles)
        ]
        for n in range(40)
    ]


def clicks():
    return [
        {
            "user": number % 7,
            "time": 86400 * 19_000 + 500 * number,
            "site": ["blog", "news", "shop"][number % 3],
            "click": int(number // 3 % 10 <= number % 3),
        }
        for number in range(600)
    ]


def write_inputs(folder):
    def save(name, rows):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    save("web.jsonl", [{"id": number, "text": text} for number, text in enumerate(web())])
    save("books.jsonl", [{"id": 1000 + n, "text": prose(2000 + n, 900)} for n in range(30)])
    save("exam.jsonl", [{"text": text} for text in exam()])
    save("chats.jsonl", [{"messages": chat} for chat in chats()])
    (folder / "words.txt").write_text("\n".join(VOCABULARY))
    write(folder / "clicks.tfrecord", clicks())
