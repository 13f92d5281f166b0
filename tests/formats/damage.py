"""Seeded damage to files, for the fuzzing tests. ACTIVESHAPE_FUZZ multiplies their length."""

import copy
import os
import re

EFFORT = int(os.environ.get("ACTIVESHAPE_FUZZ", "1"))
TOKENS = [
    *(b"", b"-1", b"0", b"1e999", b"1e308", b"nan", b"9" * 5000, b"99999999", b"1,5", b"null", b"[]", b"{}", b"[[]]"),
    *(b'"', b"'", b",", b";", b"\t", b"\n", b"\r", b"\0", b"=", b"<", b"&", b"/", b"\\", b"..", b"#", b" ", b"x", b"y"),
    *("\ufeff".encode(), "²".encode(), "٣".encode(), b"\xff", b"\\ud800", b"\\u0000", b"LM=", b"POINTS=1", b"C:"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    1000,
    10**9,
    10**400,
    0.5,
    1e-300,
    1e300,
    float("nan"),
    "",
    "a",
    [],
    [[]],
    [0],
    {},
]


def damaged_bytes(content, rng):
    """One to three cuts, repeats, flipped bytes or replaced words."""
    for _ in range(rng.randint(1, 3)):
        words = [match.span() for match in re.finditer(rb"[\w.-]+|\W", content[:4000])] or [(0, 0)]
        start, end = rng.choice(words) if rng.random() < 0.8 else [rng.randint(0, len(content))] * 2
        further = min(len(content), end + rng.randint(1, 60))
        content = content[:start] + rng.choice(
            [
                *[rng.choice(TOKENS) + content[end:]] * 4,
                rng.randbytes(1) + content[start + 1 :],
                content[slice(*rng.choice(words))] + content[end:],
                content[further:],
                content[start:further] + content[start:],
                b"",
            ]
        )
    return content


def damaged_tree(tree, rng):
    """A copy of parsed JSON with one value replaced, removed, doubled or taken from elsewhere."""
    tree = copy.deepcopy(tree)
    places = list(_places(tree))
    parent, key = rng.choice(places)
    other_parent, other_key = rng.choice(places)
    choice = rng.random()
    if choice < 0.1:
        del parent[key]
    elif choice < 0.3:
        parent[key] = copy.deepcopy(other_parent[other_key])
    elif choice < 0.5 and isinstance(parent[key], int | float | list | str):
        parent[key] = parent[key] * 2
    else:
        parent[key] = rng.choice(VALUES)
    return tree


def _places(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 12)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
