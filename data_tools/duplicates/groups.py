"""From confirmed pairs to groups."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from data_tools.images.index import PhotoIndex, open_index
from data_tools.support.console import progress
from data_tools.support.files import fingerprint
from data_tools.support.parallel import process_map

# Part of the cache key: raise it when a change alters which pairs are found.
_MATCHER_VERSION = 2
_PAIRS_AT_ONCE = 20_000

Links = dict[tuple[str, str], str]  # two digests, in order, to the way in which they differ
Key = TypeVar("Key", bound=Hashable)


def compare(thumbnails: tuple[bytes, bytes]) -> str | None:
    """How two thumbnails of one photo differ, or None where they are different photos."""
    from data_tools.duplicates.confirm import confirm
    from data_tools.duplicates.views import Picture

    edits = confirm(*map(Picture, thumbnails))
    return None if edits is None else ", ".join(edits) or "resized or saved again"


def find_links(index: PhotoIndex, digests: Iterable[str]) -> Links:
    """Every confirmed pair among inspected photos."""
    distinct = sorted(set(digests))

    def search() -> bytes:
        from data_tools.duplicates.candidates import propose

        pairs = [(distinct[a], distinct[b]) for a, b in propose(distinct, index.thumbnail)]
        found = []
        with progress(None, "Confirming copies", len(pairs), "pair") as bar:
            for start in range(0, len(pairs), _PAIRS_AT_ONCE):
                batch = pairs[start : start + _PAIRS_AT_ONCE]
                thumbnails = {digest: index.thumbnail(digest) for pair in batch for digest in pair}
                verdicts = process_map(compare, [(thumbnails[a], thumbnails[b]) for a, b in batch])
                for pair, verdict in zip(batch, verdicts, strict=True):
                    found += [(*pair, verdict)] if verdict else []
                    bar.update()
        return json.dumps(found).encode()

    stored = index.remember("links", fingerprint([_MATCHER_VERSION, distinct]), search)
    return {(a, b): verdict for a, b, verdict in json.loads(stored)}


def connected(keys: Sequence[Key], pairs: Iterable[tuple[Key, Key]]) -> list[int]:
    """For each key, a number shared by the keys that any path of pairs joins to it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    number = {key: at for at, key in enumerate(dict.fromkeys(keys))}
    ends = np.array([(number[a], number[b]) for a, b in pairs], int).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends), bool), tuple(ends.T)), shape=(len(number),) * 2)
    components = connected_components(graph, directed=False)[1]
    return [int(components[number[key]]) for key in keys]


def related_sets(digests: Sequence[str]) -> list[int]:
    """The sets that a split must not cut. Unlike `star_groups` they follow chains, to be safe."""
    with open_index() as index:
        return connected(digests, find_links(index, digests))


def star_groups(
    links: Mapping[tuple[str, str], str], check: Callable[[str, str], str | None]
) -> list[dict[str, str]]:
    """Groups whose members each match one centre directly, so that no chain is followed.

    A group maps each member to how it differs from the centre, which comes first. `check` judges
    pairs two links apart, since a photo with many copies is linked only to the nearest few.
    """
    neighbours: dict[str, dict[str, str]] = defaultdict(dict)
    for (a, b), verdict in sorted(links.items()):
        neighbours[a][b] = neighbours[b][a] = verdict
    groups: list[dict[str, str]] = []
    taken: set[str] = set()
    for centre in sorted(neighbours, key=lambda key: (-len(neighbours[key]), key)):
        if centre in taken:
            continue
        group, frontier, seen = {centre: ""}, [centre], {centre}
        while frontier:
            for other in neighbours[frontier.pop()]:
                if other not in seen and other not in taken:
                    seen.add(other)
                    if match := neighbours[centre].get(other) or check(centre, other):
                        group[other] = match
                        frontier.append(other)
        taken.update(group)
        groups += [group] if len(group) > 1 else []
    return groups
