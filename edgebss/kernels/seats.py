"""Who has the floor. Every direction that a voice has come from is a seat, and one seat is followed.

A seat whose voice is heard between the syllables of one nearer straight ahead is talking under it, and becomes a rival.
Times are in seconds, directions are sines, and evidence is the time for which a voice was clearly heard.
"""

from edgebss.kernels.declare import D1, D2, inline, kernel
from edgebss.kernels.maths import clamp

SINE, PRESENCE, ACTIVITY, SILENT, LEVEL, OVERLAP, LULL = range(7)  # The rows of `seats`.
FOLLOWED, PREVIOUS, LOOK, FOCUS, DIRECTION = range(5)  # The slots of `floor`.
UNKNOWN = 9.0

TICK = 0.016
REACH = 0.25  # Bearings this near a seat belong to it.
SPEAKING = 0.07  # Activity is the share of the last quarter second that is evidence.
INTERRUPTING = 0.16
HANDOVER = 0.25  # The pause after which the floor is free.
RIVAL = 0.08  # The evidence of overlap that makes a rival.
RIVAL_RESTS, RIVAL_GONE = 1.5, 5.0  # A rival is forgiven after so long in a silent room, or unheard.
FULL_OVERLAP = 0.8
OWN_VOICE_DB = 11.0


@inline
def _seat_for(seats: D2, flanked: D2, followed: int, sine: float, evidence: float) -> int:
    """The nearest seat in reach; failing that the least missed one, cleared, or -1 if the evidence is too weak."""
    nearest, spare, distance, worth = -1, -1, REACH, 1e9
    for seat in range(seats.shape[1]):
        if (seats[PRESENCE, seat] > 0 or seat == followed) and abs(seats[SINE, seat] - sine) < distance:
            nearest, distance = seat, abs(seats[SINE, seat] - sine)
        if seat != followed and seats[PRESENCE, seat] + seats[OVERLAP, seat] < worth:
            spare, worth = seat, seats[PRESENCE, seat] + seats[OVERLAP, seat]
    if nearest >= 0 or evidence < 0.25:
        return nearest
    _vacate(seats, flanked, spare)
    seats[SINE, spare] = sine
    return spare


@inline
def _vacate(seats: D2, flanked: D2, seat: int) -> None:
    seats[PRESENCE, seat] = seats[ACTIVITY, seat] = seats[OVERLAP, seat] = 0
    seats[SILENT, seat] = 60
    for other in range(len(flanked)):
        flanked[seat, other] = flanked[other, seat] = 0


@inline
def _merge_into(seats: D2, flanked: D2, floor: D1, seat: int) -> int:
    """Two seats that have drifted together are one talker. Returns the one that stays."""
    for other in range(seats.shape[1]):
        if other != seat and seats[PRESENCE, other] > 0 and abs(seats[SINE, other] - seats[SINE, seat]) < 0.8 * REACH:
            stays, goes = (seat, other) if seats[PRESENCE, seat] > seats[PRESENCE, other] else (other, seat)
            seats[ACTIVITY, stays] += seats[ACTIVITY, goes]
            seats[SILENT, stays] = min(seats[SILENT, stays], seats[SILENT, goes])
            _vacate(seats, flanked, goes)
            if floor[FOLLOWED] == goes:
                floor[FOLLOWED] = stays
            return stays
    return seat


@inline
def _is_rival(seats: D2, seat: int) -> bool:
    return seats[OVERLAP, seat] > RIVAL


@inline
def _wins(seats: D2, seat: int, other: int, followed: int) -> bool:
    """Whether `seat` is nearer straight ahead. In a near tie, the one being followed stays."""
    margin = -0.12 if seat == followed else 0.12
    return abs(seats[SINE, seat]) + margin < abs(seats[SINE, other])


@inline
def _is_wearer(seats: D2, seat: int, other: int) -> bool:
    ahead = abs(seats[SINE, seat]) < REACH and seats[PRESENCE, other] > 0
    return ahead and seats[LEVEL, seat] > seats[LEVEL, other] + OWN_VOICE_DB


@inline
def _age(seats: D2, flanked: D2, hold_s: float) -> None:
    contested = heard = False
    for seat in range(seats.shape[1]):
        heard |= seats[SILENT, seat] < HANDOVER
        contested |= seats[SILENT, seat] < 2 * HANDOVER and not _is_rival(seats, seat)
    for seat in range(seats.shape[1]):
        seats[PRESENCE, seat] *= 1 - TICK / 20
        seats[ACTIVITY, seat] *= 1 - TICK / 0.25
        seats[SILENT, seat] += TICK
        seats[LULL, seat] += 0 if heard else TICK
        overlap = seats[OVERLAP, seat]
        overlap -= overlap * TICK / (8 if _is_rival(seats, seat) else 2) if contested else TICK * FULL_OVERLAP / hold_s
        forgiven = seats[LULL, seat] > RIVAL_RESTS or seats[SILENT, seat] > RIVAL_GONE
        seats[OVERLAP, seat] = 0 if forgiven else clamp(overlap, 0.0, FULL_OVERLAP)
        for other in range(len(flanked)):
            flanked[seat, other] *= 1 - TICK / 0.7


@inline
def _hear(seats: D2, flanked: D2, followed: int, seat: int, sine: float, evidence: float, level_db: float) -> None:
    """`flanked[a, b]` is b's evidence since a spoke. What is left of it when a speaks again is overlap."""
    seconds = evidence * TICK
    seats[PRESENCE, seat] += seconds
    seats[SINE, seat] += (sine - seats[SINE, seat]) * seconds / min(seats[PRESENCE, seat], 0.4)
    seats[LEVEL, seat] += (level_db - seats[LEVEL, seat]) * seconds / min(seats[PRESENCE, seat], 0.2)
    seats[ACTIVITY, seat] += seconds / 0.25
    if seats[ACTIVITY, seat] > SPEAKING * 0.7 and evidence > 0.2:
        seats[SILENT, seat] = seats[LULL, seat] = 0
    for other in range(len(flanked)):
        if other != seat:
            flanked[other, seat] += seconds * clamp(2 - seats[SILENT, other] / 0.4, 0.0, 1.0)
            overlap = min(flanked[seat, other], 1.5 * seconds)
            flanked[seat, other] -= overlap
            if _wins(seats, seat, other, followed) and not _is_rival(seats, seat) and not _is_wearer(seats, seat, other):
                seats[OVERLAP, other] += overlap


@inline
def _takes_floor(seats: D2, seat: int, followed: int) -> bool:
    if seat == followed or _is_rival(seats, seat):
        return False
    if seats[SILENT, followed] > HANDOVER or _is_rival(seats, followed):
        return seats[ACTIVITY, seat] > SPEAKING
    return _wins(seats, seat, followed, followed) and seats[ACTIVITY, seat] > INTERRUPTING


@kernel
def follow_floor(seats: D2, flanked: D2, floor: D1, sine: float, trust: float, level_db: float, hold_s: float) -> None:
    """Takes one bearing, with the chance that it is a voice's, and updates the look, the focus and the direction."""
    _age(seats, flanked, hold_s)
    evidence = (trust - 0.4) / 0.6
    seat = _seat_for(seats, flanked, int(floor[FOLLOWED]), sine, evidence) if evidence > 0 else -1
    if seat >= 0:
        _hear(seats, flanked, int(floor[FOLLOWED]), seat, sine, evidence, level_db)
        seat = _merge_into(seats, flanked, floor, seat)
        if _takes_floor(seats, seat, int(floor[FOLLOWED])):
            floor[PREVIOUS], floor[FOLLOWED] = floor[FOLLOWED], seat

    followed, previous = int(floor[FOLLOWED]), int(floor[PREVIOUS])
    rivalry, loudest = False, followed
    for seat in range(seats.shape[1]):
        rivalry |= _is_rival(seats, seat)
        if seats[SILENT, followed] > 2 * HANDOVER and seats[ACTIVITY, seat] > seats[ACTIVITY, loudest]:
            loudest = seat
    wearer = _is_wearer(seats, followed, previous) and not _is_rival(seats, previous)
    if wearer and rivalry and seats[SILENT, followed] > HANDOVER:  # Be ready for the partner's reply.
        floor[FOLLOWED] = followed = previous

    if abs(seats[SINE, followed] - floor[LOOK]) > 0.03:
        floor[LOOK] = seats[SINE, followed]
    holding = seats[SILENT, followed] < HANDOVER * 0.6 and seats[ACTIVITY, followed] > SPEAKING and not wearer
    floor[FOCUS] = clamp(floor[FOCUS] + (TICK / 0.15 if rivalry or holding else -TICK / 0.1), 0.0, 1.0)
    known = seats[SILENT, loudest] < 1 and seats[PRESENCE, loudest] > 0.04
    floor[DIRECTION] = seats[SINE, loudest] if known else UNKNOWN
