"""Invented days of a click log: sound ones, and ones that a pipeline has spoilt."""

import numpy as np

SITES = np.array(["news", "shop", "video", "mail", "maps", "blog"])
SITE_SHARES = [0.35, 0.25, 0.15, 0.1, 0.1, 0.05]


def day(number, size):
    """Columns. Times, serial numbers, sessions and the date move on with the day's number."""
    random = np.random.default_rng(number)
    serial = 1 + number * size + np.arange(size)
    return {
        "ts": 1_700_000_000 + number * 86_400 + np.sort(random.integers(0, 86_400, size)),
        "request": np.char.add("req-", serial.astype(str)),
        "serial": random.permutation(serial),
        "session_id": serial // 3,
        "day": np.full(size, 400 + number),
        "is_weekend": np.full(size, int(number % 7 == 1)),
        "site": random.choice(SITES, size, p=SITE_SHARES),
        "advert": np.char.add("ad", random.zipf(1.3, size).clip(max=9999).astype(str)),
        "price": random.lognormal(1, 0.8, size).round(2),
        "age": random.integers(18, 80, size),
        "discount": random.choice([0.0, 0.1, 0.25], size, p=[0.7, 0.2, 0.1]),
        "rating": np.where(random.random(size) < 0.9, random.integers(1, 6, size), None),
        "history": [random.integers(1, 500, n).tolist() for n in random.integers(1, 9, size)],
        "click": (random.random(size) < 0.06).astype(int),
    }


def _in_part(column, value, share):
    return [value if place % 100 < 100 * share else old for place, old in enumerate(column)]


#: For each fault, the key that it spoils and the new column.
FAULTS = {
    "prices in cents": ("price", lambda prices: prices * 100),
    "prices doubled": ("price", lambda prices: prices * 2),
    "a fifth of the prices in cents": ("price", lambda p: p * _in_part(np.ones(len(p)), 100, 0.2)),
    "a few prices in cents": ("price", lambda p: p * _in_part(np.ones(len(p)), 1000, 0.03)),
    "prices filled with -1": ("price", lambda prices: _in_part(prices, -1.0, 0.3)),
    "prices that are NaN": ("price", lambda prices: _in_part(prices, np.nan, 0.1)),
    "prices as text": ("price", lambda prices: prices.astype(str)),
    "times in milliseconds": ("ts", lambda times: times * 1000),
    "a site gone": ("site", lambda sites: np.where(sites == "video", "news", sites)),
    "a small site gone": ("site", lambda sites: np.where(sites == "blog", "news", sites)),
    "sites in capitals": ("site", np.char.upper),
    "no clicks": ("click", np.zeros_like),
    "clicks inverted": ("click", lambda clicks: 1 - clicks),
    "a key gone": ("age", lambda ages: [None] * len(ages)),
    "a key with gaps": ("age", lambda ages: _in_part(ages, None, 0.01)),
    "an optional key gone": ("rating", lambda ratings: [None] * len(ratings)),
    "more gaps": ("rating", lambda ratings: _in_part(ratings, None, 0.4)),
    "serial numbers stuck": ("serial", np.zeros_like),
    "sessions stuck": ("session_id", np.zeros_like),
    "lists cut short": ("history", lambda lists: [numbers[:1] for numbers in lists]),
    "two values for one": ("age", lambda ages: [[int(age)] * 2 for age in ages]),
}


def spoilt(columns, fault):
    key, change = FAULTS[fault]
    return {**columns, key: change(columns[key])}


def records(columns):
    plain = {
        key: [value.item() if isinstance(value, np.generic) else value for value in column]
        for key, column in columns.items()
    }
    rows = (zip(plain, row, strict=True) for row in zip(*plain.values(), strict=True))
    return [{key: value for key, value in row if value is not None} for row in rows]
