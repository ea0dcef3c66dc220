"""String similarities, and the comparison level of two values of one field.

Each comparison returns a level and two similarities from 0 to 1. `work` is scratch space.
"""

import math

import numpy as np

from samewise.compiled import Bytes, Doubles, Flags, Ints, kernel


@kernel
def common_prefix(a: Ints, b: Ints) -> int:
    length = 0
    while length < len(a) and length < len(b) and a[length] == b[length]:
        length += 1
    return length


@kernel
def contains(a: Ints, b: Ints) -> bool:
    """Return whether the shorter string is a substring of the longer."""
    if len(a) > len(b):
        a, b = b, a
    for at in range(len(b) - len(a) + 1):  # noqa: SIM110 (kernels cannot run generators)
        if common_prefix(a, b[at:]) == len(a):
            return True
    return False


@kernel
def edits(a: Ints, b: Ints, limit: int, work: Ints) -> int:
    """Return the edit distance, with swaps of neighbours, or `limit + 1` if it is greater than `limit`.

    `work` needs 3 * (len(b) + 2) entries.
    """
    if abs(len(a) - len(b)) > limit:
        return limit + 1
    skip = common_prefix(a, b)
    rows, columns = len(a) - skip, len(b) - skip
    while rows and columns and a[skip + rows - 1] == b[skip + columns - 1]:
        rows -= 1
        columns -= 1
    if rows == 0 or columns == 0:
        return rows + columns
    older, old, new = 0, columns + 2, 2 * columns + 4
    for j in range(columns + 1):
        work[old + j] = j
    for i in range(1, rows + 1):
        low, high = max(1, i - limit), min(columns, i + limit)
        work[new + low - 1] = best = i if low == 1 else limit + 1
        letter = a[skip + i - 1]
        for j in range(low, high + 1):
            other = b[skip + j - 1]
            cost = min(work[old + j - 1] + (letter != other), min(work[old + j], work[new + j - 1]) + 1)
            if i > 1 and j > 1 and letter == b[skip + j - 2] and other == a[skip + i - 2]:
                cost = min(cost, work[older + j - 2] + 1)
            work[new + j] = cost
            best = min(best, cost)
        if best > limit:
            return limit + 1
        work[new + high + 1] = limit + 1
        older, old, new = old, new, older
    return int(min(work[old + columns], limit + 1))


@kernel
def jaro_winkler(a: Ints, b: Ints, work: Ints) -> float:
    """Return the Jaro-Winkler similarity. `work` needs len(a) + len(b) entries."""
    if len(a) == 0 or len(b) == 0:
        return 1.0 if len(a) == len(b) else 0.0
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    for j in range(len(b)):
        work[j] = 0
    matched = 0
    for i in range(len(a)):
        for j in range(max(0, i - reach), min(len(b), i + reach + 1)):
            if a[i] == b[j] and not work[j]:
                work[j] = 1
                work[len(b) + matched] = a[i]
                matched += 1
                break
    if matched == 0:
        return 0.0
    seen = crossed = 0
    for j in range(len(b)):
        if work[j]:
            crossed += b[j] != work[len(b) + seen]
            seen += 1
    jaro = (matched / len(a) + matched / len(b) + (matched - crossed // 2) / matched) / 3
    return jaro + min(common_prefix(a, b), 4) * 0.1 * (1 - jaro) if jaro > 0.7 else jaro


MISSING, DIFFERENT, FAINT, SIMILAR, VAGUE, PART, VARIANT, TYPO, EXACT = range(9)
LEVELS = (
    "missing",
    "different",
    "faintly alike",
    "similar",
    "compatible",  # an initial, or a date with unknown parts
    "one holds the other",
    "a variant",  # a nickname, the same sound, day and month swapped, words in another order
    "nearly the same",
    "the same",
)

Agreement = tuple[int, float, float]

UNKNOWN_DIGIT = ord("?")
METRES_A_DEGREE = 111_200


@kernel
def compare_names(a: Ints, b: Ints, work: Ints) -> Agreement:
    shorter, longer = min(len(a), len(b)), max(len(a), len(b))
    similarity = jaro_winkler(a, b, work)
    distance = edits(a, b, 3, work)
    if distance == 0:
        return EXACT, 1.0, 1.0
    if shorter <= 2 and longer > 2 and common_prefix(a, b) == shorter:
        level = VAGUE
    elif (distance == 1 and longer >= 3) or (distance == 2 and longer >= 9):
        level = TYPO
    elif shorter >= 3 and contains(a, b):
        level = PART
    elif similarity >= 0.85 or (distance == 2 and longer >= 5):
        level = SIMILAR
    else:
        level = FAINT if similarity >= 0.7 else DIFFERENT
    return level, similarity, 1 - distance / 4


@kernel
def compare_dates(a: Ints, b: Ints, work: Ints) -> Agreement:
    """Compare two dates digit by digit. The second similarity is how close the years are."""
    if len(a) != 8 or len(b) != 8:
        return compare_codes(a, b, work)
    years = unknown = wrong = parts = 0
    for at in range(8):
        if a[at] == UNKNOWN_DIGIT or b[at] == UNKNOWN_DIGIT:
            unknown += 1
        elif a[at] != b[at]:
            wrong += 1
            parts |= 1 if at < 4 else 2 if at < 6 else 4
            years += (a[at] - b[at]) * (1000, 100, 10, 1)[at] if at < 4 else 0
    if wrong == 0 or (not parts & 1 and (_is_new_year(a) or _is_new_year(b))):
        level = VAGUE if unknown > 2 or wrong else PART
    elif unknown > 2:
        level = FAINT if wrong == 1 else DIFFERENT
    elif edits(a, b, 1, work) == 1:
        level = TYPO
    elif not parts & 1 and common_prefix(a[4:6], b[6:]) + common_prefix(a[6:], b[4:6]) == 4:
        level = VARIANT
    elif parts in (1, 2, 4):
        level = SIMILAR
    else:
        level = FAINT if wrong <= 2 or not parts & 1 else DIFFERENT
    return level, 1 - (wrong + unknown / 4) / 8, math.exp(-abs(years) / 10)


@kernel
def _is_new_year(date: Ints) -> bool:
    """Return whether a date is the first of January, which often stands for a year alone."""
    return bool(date[4] == date[6] == 48 and date[5] == date[7] == 49)


@kernel
def compare_codes(a: Ints, b: Ints, work: Ints) -> Agreement:
    """Compare two codes by edit distance. The second similarity is how much they share from the start."""
    shorter, longer = min(len(a), len(b)), max(len(a), len(b))
    distance = edits(a, b, min(longer // 2, 6), work)
    if distance == 1 and longer >= 3:
        level = TYPO
    elif shorter >= 4 and contains(a, b):
        level = PART
    elif distance == 2 and longer >= 5:
        level = SIMILAR
    else:
        level = FAINT if distance <= min(longer * 0.4, 6) else DIFFERENT
    return level, 0.0 if level == DIFFERENT else max(1 - distance / longer, 0), common_prefix(a, b) / shorter


@kernel
def compare_emails(a: Ints, b: Ints, work: Ints) -> Agreement:
    """Compare two addresses, mostly by the part before the "@", since a shared domain says little."""
    own_a, own_b = a[: mailbox_length(a)], b[: mailbox_length(b)]
    similarity = jaro_winkler(own_a, own_b, work)
    distance = edits(a, b, 4, work)
    if distance == 1:
        level = TYPO
    elif similarity == 1:
        level = VARIANT
    elif distance == 2:
        level = SIMILAR
    else:
        level = FAINT if distance <= 4 and similarity > 0.8 else DIFFERENT
    return level, similarity, 1 - distance / 5


@kernel
def mailbox_length(email: Ints) -> int:
    for at in range(len(email)):
        if email[at] == 64:
            return at
    return len(email)


@kernel
def compare_counts(a: float, b: float) -> Agreement:
    gap = abs(a - b)
    if not gap < 1e6:  # NaN too: a value that is no number
        return DIFFERENT, 0.0, 0.0
    return SIMILAR if gap <= 1 else FAINT if gap <= 2 else DIFFERENT, 1 / (2 + gap), 0.0


@kernel
def compare_amounts(a: float, b: float) -> Agreement:
    ratio = min(abs(a), abs(b)) / max(abs(a), abs(b))
    if not (ratio > 0 and a * b > 0):
        return DIFFERENT, 0.0, 0.0
    return _by_gap(1 - ratio, 0.01, 0.05, 0.2, 0.4), ratio, ratio**16


@kernel
def compare_points(a: Doubles, b: Doubles) -> Agreement:
    east = (abs(a[1] - b[1]) + 180) % 360 - 180
    metres = METRES_A_DEGREE * math.hypot(a[0] - b[0], east * math.cos(math.radians((a[0] + b[0]) / 2)))
    if math.isnan(metres):
        return DIFFERENT, 0.0, 0.0
    return _by_gap(metres, 30.0, 150.0, 1e3, 1e4), 1 / (1 + metres / 2000), 1 / (1 + metres / 100)


@kernel
def _by_gap(gap: float, typo: float, variant: float, similar: float, faint: float) -> int:
    if gap <= variant:
        return TYPO if gap <= typo else VARIANT
    return SIMILAR if gap <= similar else FAINT if gap <= faint else DIFFERENT


@kernel
def compare_texts(a: Ints, b: Ints, cosine: float, held: float, clash: bool, work: Ints) -> Agreement:
    """Compare two texts. `held` is the most that one holds of the other; `clash` says that numbers differ."""
    longer = max(len(a), len(b))
    allowed = 0 if longer < 4 else 1 if longer < 9 else 2
    distance = edits(a, b, allowed + 1, work)
    if distance <= allowed:
        level = TYPO
    elif cosine >= 0.85:
        level = VARIANT
    elif held >= 0.9:
        level = PART
    elif cosine >= 0.55 or (distance == allowed + 1 and longer >= 6):
        level = SIMILAR
    else:
        level = FAINT if cosine >= 0.25 else DIFFERENT
    if level == TYPO and not clash:
        cosine, held = max(cosine, 1 - distance / longer), max(held, 1 - distance / longer)
    return min(level, SIMILAR) if clash else level, cosine, held


def differ(level: Bytes) -> Flags:
    """Return which of these levels mean that both values are present and clearly different."""
    return np.asarray((level == DIFFERENT) | (level == FAINT))
