"""Average linkage: two groups join only if their pairs are, on the whole, more likely matches than not."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samewise.blocking.pairs import among, components, pack, union, unpack
from samewise.compiled import AHEAD, Bytes, Flags, Floats, Hashes, Ints, Longs, kernel, mix, prefetch

JOIN_ABOVE = 0.5  # the mean score between two groups
MOST_COMPLETED = 24  # records of a group whose pairs with another are all scored; a larger one's are sampled
# A pair this sure overrides the inference, but not the user's word, that a source has no duplicates.
CERTAIN = 0.99
MAY_REPEAT, INFERRED_FREE, DECLARED_FREE = range(3)
NO, RULED, YES = -1, 1, 2  # what an answer or an always-merge rule says of a pair; 0 is nothing

STRAYS = 0.04  # so few entities with two records of a source are likelier our mistakes than its duplicates
ENOUGH_ENTITIES = 20  # with fewer shared entities, a source seems duplicate-free only if it has no repeat

LEAST_DRAWS, MOST_DRAWS = 12, 64  # sampled pairs that stand for two groups; the most give a mean within 0.06
DRAWS_A_RECORD = 16  # in all rounds of sampling together, which bounds the work where most samples say no
MOST_ROUNDS = 60  # each round joins about half of the groups that could join another
STRIDE = 2_147_483_647  # a prime, so stepping by it visits no pair twice

# Takes each record's root, and yields round by round the links to join by, with each one's sampled mean.
Samples = Callable[[Ints], Iterable[tuple[Longs, Floats]]]


class Links(NamedTuple):
    """Scored pairs of records."""

    left: Ints
    right: Ints
    score: Floats
    said: NDArray[np.int8]  # NO, RULED, YES or 0

    @property
    def likely(self) -> Longs:
        """The places of the links that may join two groups."""
        return np.flatnonzero((self.score > JOIN_ABOVE) | (self.said > 0))

    def among(self, records: Longs, chosen: Longs) -> "Links":
        """Return the chosen links, with their ends numbered by place in the sorted `records`."""
        left, right = (np.searchsorted(records, side[chosen]).astype(np.int32) for side in self[:2])
        return Links(left, right, self.score[chosen], self.said[chosen])


class Joins(NamedTuple):
    root: Ints  # by record: the record that stands for its entity
    join_score: Floats  # by link: the mean score between the two groups that it joined, or else 0


class _Groups(NamedTuple):
    """The state of the clustering, which the kernel changes in place."""

    root: Ints  # by record
    following: Ints  # the next member, in a ring
    members: Ints  # by root: how many in all, and how many of the first source
    holds: Flags  # by root and duplicate-free source
    refused: Hashes  # a hash table of the joins that failed, so that none is tried again at the same sizes
    rule_keys: Hashes  # by root and rule: the never-merge key that the group holds, or 0
    join_score: Floats


def average_linkage(
    links: Links, source: Ints, link: bool, freedom: Bytes, never: Hashes, samples: Samples | None = None
) -> Joins:
    """Cluster the records, trying the best links first.

    `freedom` says of each source whether it is duplicate-free. `never` holds the never-merge keys by record
    and rule, and no entity gets two keys of one rule. `samples` may propose further joins at the end.
    """
    size = len(source)
    free = np.flatnonzero(freedom)
    groups = _Groups(
        root=np.arange(size, dtype=np.int32),
        following=np.arange(size, dtype=np.int32),
        members=np.stack((np.ones(size, np.int32), source == 0), axis=1),
        holds=source[:, None] == free,
        refused=np.zeros(size, np.uint64),
        rule_keys=never.copy(order="C"),
        join_score=np.zeros(len(links.score), np.float32),
    )
    ends = np.concatenate((links.left, links.right))
    start = np.concatenate(([0], np.cumsum(np.bincount(ends, minlength=size))))
    likely = links.likely
    # Ties go by the records' numbers, which follow from their content.
    # A "yes" goes first where records compete for one place. Otherwise it goes last, to join whole entities.
    rivalry = link or len(free) or never.size or (links.said == RULED).any()
    turn = links.said[likely] * (-1 if rivalry else 1)
    likely = likely[np.lexsort((pack(links.left[likely], links.right[likely]), -links.score[likely], turn))]
    edges = np.empty(len(ends), np.int32)
    _index(ends, start[:-1].copy(), len(links.left), edges)
    while _join(links, likely, np.empty(0, np.float32), start, edges, link, freedom[free], groups):
        pass
    for chosen, means in samples(groups.root) if samples else ():
        _join(links, chosen, means, start, edges, link, freedom[free], groups)
    return Joins(groups.root, groups.join_score)


def within_reach(links: Links, size: int, seeds: Ints) -> tuple[Longs, Longs]:
    """Return the records that likely links connect to the seeds, and the links among those records."""
    reach = components(size, *(side[links.likely] for side in (links.left, links.right)))
    reached = np.zeros(size, np.bool_)
    reached[reach[seeds]] = True
    reached = reached[reach]
    return np.flatnonzero(reached), np.flatnonzero(reached[links.left] & reached[links.right])


@kernel
def _index(groups: Ints, next_free: Longs, items: int, out: Ints) -> None:
    """List the items group by group. If `groups` is longer, it goes round the items again."""
    for at in range(len(groups)):
        out[next_free[groups[at]]] = at % items
        next_free[groups[at]] += 1


@kernel
def _join(
    links: Links,
    likely: Longs,
    means: Floats,
    start: Longs,
    edges: Ints,
    link: bool,
    freedom: Bytes,
    groups: _Groups,
) -> int:
    """Try each likely link, and count the joins. Without sampled `means`, the links give the mean."""
    root, members, rule_keys, joined = groups.root, groups.members, groups.rule_keys, 0
    for place in range(len(likely)):
        pair, soon = likely[place], likely[min(place + AHEAD, len(likely) - 1)]
        for side in (links.left, links.right):
            prefetch(side, likely[min(place + 2 * AHEAD, len(likely) - 1)])
            for by_record in (root, groups.following):
                prefetch(by_record, side[soon])
            prefetch(members, side[soon])
            prefetch(start, side[soon])
        small, large = root[links.left[pair]], root[links.right[pair]]
        if members[small, 0] > members[large, 0]:
            small, large = large, small
        ours, theirs = int(np.int64(members[small, 0])), int(np.int64(members[large, 0]))
        ordered = links.said[pair] > 0
        if small == large:
            continue
        attempt = mix(mix(np.uint64(np.int64(small) << 32 | large)) + np.uint64(ours + theirs))
        slot = attempt % np.uint64(len(groups.refused))
        if groups.refused[slot] == attempt and not ordered and not len(means):
            continue
        forbidden = False
        for at in range(len(freedom)):
            if groups.holds[small, at] and groups.holds[large, at]:
                forbidden |= freedom[at] == DECLARED_FREE or (links.score[pair] < CERTAIN and not ordered)
        forbidden &= links.said[pair] != YES
        for at in range(rule_keys.shape[1]):
            one, other = rule_keys[small, at], rule_keys[large, at]
            forbidden |= (one != other) & (one != 0) & (other != 0)
        if forbidden:
            continue
        groups.refused[slot] = attempt
        total, record = 0.0, small
        for _ in range(ours):
            for edge in edges[start[record] : start[record + 1]]:
                if root[links.left[edge] + links.right[edge] - record] == large:
                    total += links.score[edge]
                    forbidden |= links.said[edge] < 0
            record = groups.following[record]
        possible = ours * theirs
        if link:
            possible = members[small, 1] * (theirs - members[large, 1]) + members[large, 1] * (
                ours - members[small, 1]
            )
        mean = means[place] if len(means) else total / max(possible, 1)
        mean = 1.0 if ordered else mean
        if not forbidden and mean > JOIN_ABOVE:
            groups.join_score[pair] = mean
            for _ in range(ours):
                root[record] = large
                record = groups.following[record]
            groups.following[small], groups.following[large] = (
                groups.following[large],
                groups.following[small],
            )
            members[large, 0] += members[small, 0]
            members[large, 1] += members[small, 1]
            for at in range(len(freedom)):
                groups.holds[large, at] |= groups.holds[small, at]
            for at in range(rule_keys.shape[1]):
                rule_keys[large, at] |= rule_keys[small, at]
            joined += 1
    return joined


def seem_duplicate_free(root: Ints, source: Ints, rows: Longs, sources: int) -> Flags:
    """Judge each source by entities that were formed with no such limit. `rows` is by record."""
    if sources == 1:
        return np.array([(rows == 1).all() and (root == np.arange(len(root))).all()])
    size = np.bincount(root, rows, len(root))
    free = np.zeros(sources, np.bool_)
    for one in range(sources):
        held = np.bincount(root[source == one], rows[source == one], len(root))
        shared, repeated = ((held > 0) & (size > held)).sum(), (held > 1).sum()
        free[one] = repeated <= STRAYS * shared * (shared >= ENOUGH_ENTITIES)
    return free


def unscored_between(links: Links, root: Ints, source: Ints, link: bool, room: int) -> tuple[Longs, Ints]:
    """Return the unscored pairs between groups whose scored pairs are likely.

    Also return a record of each such group whose pairs are too many, or do not fit in `room`.
    """
    apart = np.flatnonzero(root[links.left] != root[links.right])
    a, b = unpack(_likely_groups(links, apart, root)[0])
    if not len(a):
        return union(), a
    members = _Members(root, len(root))
    small = np.maximum(members.size[a], members.size[b]) <= MOST_COMPLETED
    draws = members.size[a] * members.size[b] * small
    if draws.sum() > (1 + link) * (room + len(apart)):  # too many even to list; in a link half are unwanted
        return union(), a
    left, right = members.draw(a, b, draws)
    pairs = union(pack(left, right)[~np.bool_(link) | (source[left] != source[right])])
    pairs = pairs[~among(pairs, union(pack(links.left[apart], links.right[apart])))]
    return (pairs, a[~small]) if len(pairs) <= room else (union(), a)


def sampled_joins(
    links: Links, source: Ints, link: bool, score: Callable[[Ints, Ints], Floats], root: Ints
) -> Iterator[tuple[Longs, Floats]]:
    """Yield links to join by, with each one's mean over a sample, for groups too large to score in full.

    In each round a group tries its largest neighbour. The caller keeps `root` up to date between rounds.
    """
    apart, refused, room = np.argsort(-links.score, kind="stable"), union(), DRAWS_A_RECORD * len(root)
    for _ in range(MOST_ROUNDS):
        apart = apart[root[links.left[apart]] != root[links.right[apart]]]
        groups, best = _likely_groups(links, apart, root)
        # A refusal stands until the two groups together have about doubled.
        size = np.bincount(root, minlength=len(root))
        attempts = groups ^ np.log2(sum(size[side] for side in unpack(groups))).astype(np.int64) << 58
        untried = ~among(attempts, refused)
        if room <= 0 or not untried.any():
            return
        chosen = np.flatnonzero(untried)[_moves(*unpack(groups[untried]), root)]
        mean, drawn = _sample(*unpack(groups[chosen]), root, source, link, score)
        yield best[chosen], mean
        failed = root[links.left[best[chosen]]] != root[links.right[best[chosen]]]
        refused, room = union(refused, attempts[chosen][failed]), room - drawn


def _likely_groups(links: Links, apart: Longs, root: Ints) -> tuple[Longs, Longs]:
    """Return packed pairs of groups whose links in `apart` are likely on average, and one link for each."""
    groups, first, which = np.unique(
        pack(root[links.left[apart]], root[links.right[apart]]), return_index=True, return_inverse=True
    )
    likely = np.bincount(which, links.score[apart] - JOIN_ABOVE, len(groups)) > 0
    return groups[likely], apart[first[likely]]


def _moves(a: Ints, b: Ints, root: Ints) -> Longs:
    """Choose the pairs of groups to try now. No group both moves and is joined, so each join is sampled."""
    # Ties are shuffled, since neighbours in number would form one long chain.
    rank = np.bincount(root, minlength=len(root)) << 32 | np.random.default_rng(0).permutation(len(root))
    small, large = np.where(rank[a] < rank[b], (a, b), (b, a))
    order = np.argsort(-rank[large], kind="stable")
    preferences: Longs = order[np.unique(small[order], return_index=True)[1]]
    moves: Flags = np.zeros(len(root), np.bool_)
    moves[small[preferences]] = True
    for _ in range(5):  # an odd number: every other group of a chain then moves, from its large end
        moves[small[preferences]] = ~moves[large[preferences]]
    return preferences.compress(moves[small[preferences]])


def _sample(
    a: Ints, b: Ints, root: Ints, source: Ints, link: bool, score: Callable[[Ints, Ints], Floats]
) -> tuple[Floats, int]:
    """Return the sampled mean score between each two groups, and how many pairs were drawn."""
    join = np.arange(len(a))
    if link:  # each side of one group meets the other side of the other
        root, join = 2 * root + source, np.tile(join, 2)
        a, b = np.append(2 * a, 2 * a + 1), np.append(2 * b + 1, 2 * b)
    members = _Members(root, 2 * len(root))
    ours, theirs = members.size[a], members.size[b]
    draws = np.minimum(ours * theirs, np.clip(np.minimum(ours, theirs), LEAST_DRAWS, MOST_DRAWS))
    join, weight = join.repeat(draws), (ours * theirs / np.maximum(draws, 1)).repeat(draws)
    total = np.bincount(join, weight * score(*members.draw(a, b, draws)), len(a) >> link)
    possible = np.bincount(join, weight, len(a) >> link)
    return (total / np.maximum(possible, 1)).astype(np.float32), len(join)


class _Members:
    def __init__(self, group: Ints, groups: int) -> None:
        self.size = np.bincount(group, minlength=groups)
        self._first = np.cumsum(self.size) - self.size
        self._records = np.empty(len(group), np.int32)
        _index(group, self._first.copy(), len(group), self._records)

    def draw(self, a: Ints, b: Ints, draws: Longs) -> tuple[Ints, Ints]:
        """Draw `draws` different pairs of a member of group `a` and a member of group `b`."""
        turn = np.arange(draws.sum()) - np.repeat(np.cumsum(draws) - draws, draws)
        a, b, size = a.repeat(draws), b.repeat(draws), self.size
        cell = turn * STRIDE % (size[a] * size[b])
        return self._records[self._first[a] + cell % size[a]], self._records[self._first[b] + cell // size[a]]
