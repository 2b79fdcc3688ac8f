"""Who has the floor. Every direction that a voice has come from is a seat, and one seat is followed.

A seat whose voice is heard between the syllables of one nearer straight ahead is talking under it, and becomes a rival.
Times are in seconds, directions are sines, and evidence is the time for which a voice was clearly heard.
"""

from edgebss.kernels.bearing import BEARING, CARRIED, CLARITY, LEVEL_DB, ODDS, TRUST
from edgebss.kernels.declare import D1, D2, F1, inline
from edgebss.kernels.maths import clamp

SINE, PRESENCE, ACTIVITY, SILENT, LEVEL, OVERLAP, VOICE, SOUND, SURE_AGO = range(9)  # The rows of `seats`.
FOLLOWED, PREVIOUS, LOOK, FOCUS, LULL, DIRECTION = range(6)  # The slots of `floor`.
UNKNOWN = 9.0

TICK = 0.016
LEAST_TRUST = 0.37  # A bearing less likely than this to be a voice's is no evidence.
CLEAR = 0.03  # A lower peak in the angular spectrum may be chance.
SURE = 0.36  # Weaker evidence counts only just after evidence as strong as this.
REACH = 0.25  # Bearings this near a seat belong to it.
APART = 0.4  # Nearer seats cannot be separated, and may be one talker and an echo.
STARTING, INTERRUPTING, HEARD, FLUENT = 0.05, 0.055, 0.07, 0.12  # Activity: evidence's share of the last 0.25 s.
HANDOVER = 0.18  # The pause after which the floor is free.
FLANK = 0.95  # A longer gap between two syllables of the winner is a pause, and speech in it is no overlap.
CONTESTED, RIVAL, FULL_OVERLAP = 0.01, 0.035, 0.18  # The overlap that narrows the focus, makes a rival, holds longest.
RIVAL_RESTS, RIVAL_GONE = 1.6, 5.0  # A rival is forgiven after so long in a silent room, or unheard.
ANY_VOICE, LEAST_VOICE, VOICE_MARGIN, SURE_VOICE = 0.0, 0.2, 0.47, 0.85  # In thirds of the voice detector's log odds.
OWN_VOICE_DB = 10.0


@inline
def _seat_for(seats: D2, flanked: D2, followed: int, sine: float, evidence: float) -> int:
    """The nearest seat in reach; failing that the least missed one, cleared, or -1 if the evidence is too weak."""
    nearest, spare, distance, worth = -1, -1, REACH, 1e9
    for seat in range(seats.shape[1]):
        if (seats[PRESENCE, seat] > 0 or seat == followed) and abs(seats[SINE, seat] - sine) < distance:
            nearest, distance = seat, abs(seats[SINE, seat] - sine)
        if seat != followed and seats[PRESENCE, seat] + seats[OVERLAP, seat] < worth:
            spare, worth = seat, seats[PRESENCE, seat] + seats[OVERLAP, seat]
    if evidence < SURE and (nearest < 0 or seats[SURE_AGO, nearest] > 0.3):
        return -1
    if nearest >= 0:
        return nearest
    _vacate(seats, flanked, spare)
    seats[SINE, spare] = sine
    return spare


@inline
def _vacate(seats: D2, flanked: D2, seat: int) -> None:
    seats[PRESENCE, seat] = seats[ACTIVITY, seat] = seats[OVERLAP, seat] = seats[SOUND, seat] = 0
    seats[SILENT, seat], seats[VOICE, seat] = 60, 0
    for other in range(len(flanked)):
        flanked[seat, other] = flanked[other, seat] = 0


@inline
def _merge_into(seats: D2, flanked: D2, floor: D1, seat: int) -> int:
    """Two seats that have drifted together are one talker. Returns the one that stays."""
    for other in range(seats.shape[1]):
        if other != seat and seats[PRESENCE, other] > 0 and abs(seats[SINE, other] - seats[SINE, seat]) < REACH:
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
def _is_wearer(seats: D2, seat: int, other: int) -> bool:
    ahead = abs(seats[SINE, seat]) < REACH and seats[PRESENCE, other] > 0
    return ahead and seats[LEVEL, seat] > seats[LEVEL, other] + OWN_VOICE_DB


@inline
def _wins(seats: D2, seat: int, other: int, followed: int) -> bool:
    """Whether `seat` is nearer straight ahead, and about as surely a voice. In a near tie, the followed one stays."""
    margin = -0.12 if seat == followed else 0.12
    voice = seats[VOICE, seat] > clamp(seats[VOICE, other] - VOICE_MARGIN, LEAST_VOICE, SURE_VOICE)
    return voice and abs(seats[SINE, seat]) + margin < abs(seats[SINE, other]) and not _is_rival(seats, seat)


@inline
def _age(seats: D2, flanked: D2, lull_s: float, hold_s: float) -> None:
    """In the winner's pause a rival stays one for a time that grows with the overlap's square, up to `hold_s`."""
    contested = False
    for seat in range(seats.shape[1]):
        contested |= seats[SILENT, seat] < 0.4 and not _is_rival(seats, seat)
    for seat in range(seats.shape[1]):
        seats[PRESENCE, seat] *= 1 - TICK / 20
        seats[ACTIVITY, seat] *= 1 - TICK / 0.25
        seats[SILENT, seat] += TICK
        seats[SURE_AGO, seat] += TICK
        overlap, memory_s = seats[OVERLAP, seat], 5 if _is_rival(seats, seat) else 2
        overlap -= TICK * (overlap / memory_s if contested else FULL_OVERLAP**2 / (2 * hold_s * max(overlap, RIVAL)))
        beaten = False
        for other in range(seats.shape[1]):
            beaten |= overlap > 0 and seats[PRESENCE, other] > 0 and _wins(seats, other, seat, other)
        overlap *= 1 if beaten else 1 - TICK / 0.4  # The winner has turned out to be no voice.
        forgiven = lull_s > RIVAL_RESTS or seats[SILENT, seat] > RIVAL_GONE
        seats[OVERLAP, seat] = 0 if forgiven else clamp(overlap, 0.0, FULL_OVERLAP)
        for other in range(len(flanked)):
            flanked[seat, other] *= 1 - TICK if seats[SILENT, seat] < FLANK else 0


@inline
def _hear(seats: D2, seat: int, sine: float, evidence: float, level_db: float) -> None:
    seconds, clear = evidence * TICK, True
    if seats[PRESENCE, seat] == 0:
        seats[LEVEL, seat] = level_db
    if evidence >= SURE:
        seats[SURE_AGO, seat] = 0
    seats[PRESENCE, seat] += seconds
    seats[SINE, seat] += (sine - seats[SINE, seat]) * seconds / min(seats[PRESENCE, seat], 0.4)
    seats[ACTIVITY, seat] += seconds / 0.25
    if seats[ACTIVITY, seat] > HEARD:
        seats[SILENT, seat] = 0
    for other in range(seats.shape[1]):
        clear &= seats[SILENT, other] > 0.3 or seats[LEVEL, other] <= seats[LEVEL, seat]
    louder = level_db - seats[LEVEL, seat]  # The level follows the stressed syllables, unless a louder seat is talking.
    if seats[PRESENCE, seat] < 0.15:
        seats[LEVEL, seat] += evidence * louder * (0.5 if louder > 0 else 0.1)
    elif clear:
        seats[LEVEL, seat] += evidence * (0.12 * min(louder, 5.0) if louder > 0 else 0.02 * louder)


@inline
def _count_overlap(seats: D2, flanked: D2, followed: int, seat: int, seconds: float) -> None:
    """`flanked[a, b]` is b's evidence since a spoke. What is left of it when the winner a speaks again is overlap."""
    for other in range(len(flanked)):
        if abs(seats[SINE, seat] - seats[SINE, other]) > APART:
            flanked[other, seat] += seconds
            overlap = min(flanked[seat, other], seconds) * min(1.0, seats[ACTIVITY, seat] / FLUENT)
            flanked[seat, other] -= overlap
            if _wins(seats, seat, other, followed) and not _is_wearer(seats, seat, other):
                masked = 1 + 0.25 * max(0.0, seats[LEVEL, seat] - seats[LEVEL, other])  # Less of it is heard.
                seats[OVERLAP, other] += masked * overlap


@inline
def _judge(seats: D2, sine: float, voice: float, clarity: float, carried: float) -> None:
    """How much a seat sounds like a voice, over all that comes from it.

    Amid another's speech, a voice is credited to it only as far as it `carried` the frame's loud harmonics.
    """
    weight = clarity * TICK
    for seat in range(seats.shape[1]):
        if abs(seats[SINE, seat] - sine) > REACH and seats[SILENT, seat] < 0.2:
            weight = clarity * TICK * (0.6 * carried if voice > 0 else 0.6)
    for seat in range(seats.shape[1]):
        if abs(seats[SINE, seat] - sine) <= REACH and seats[PRESENCE, seat] > 0:
            seats[SOUND, seat] = min(seats[SOUND, seat] + weight, 0.3)
            seats[VOICE, seat] += (voice - seats[VOICE, seat]) * weight / (seats[SOUND, seat] + 0.005)


@inline
def _takes_floor(seats: D2, seat: int, followed: int) -> bool:
    doubtful = seats[VOICE, seat] < min(ANY_VOICE, seats[VOICE, followed] - 0.2)
    if seat == followed or _is_rival(seats, seat) or doubtful:
        return False
    if seats[SILENT, followed] > HANDOVER or _is_rival(seats, followed):
        return seats[ACTIVITY, seat] > STARTING
    return _wins(seats, seat, followed, followed) and seats[ACTIVITY, seat] > INTERRUPTING


@inline
def follow_floor(seats: D2, flanked: D2, floor: D1, heard: F1, hold_s: float) -> None:
    """Takes one bearing, with the chance that it is a voice's, and updates the look, the focus and the direction."""
    floor[LULL] = 0 if heard[TRUST] > 0.6 and heard[CLARITY] > 2 * CLEAR else floor[LULL] + TICK
    _age(seats, flanked, floor[LULL], hold_s)
    sine, level_db, evidence = heard[BEARING], heard[LEVEL_DB], (heard[TRUST] - LEAST_TRUST) / (1 - LEAST_TRUST)
    evidence *= min(1.0, heard[CLARITY] / CLEAR)
    seat = _seat_for(seats, flanked, int(floor[FOLLOWED]), sine, evidence) if evidence > 0 else -1
    if seat >= 0:
        _hear(seats, seat, sine, evidence, level_db)
        _count_overlap(seats, flanked, int(floor[FOLLOWED]), seat, evidence * TICK)
        seat = _merge_into(seats, flanked, floor, seat)
        if _takes_floor(seats, seat, int(floor[FOLLOWED])):
            floor[PREVIOUS], floor[FOLLOWED] = floor[FOLLOWED], seat
    _judge(seats, sine, heard[ODDS], heard[CLARITY], heard[CARRIED])
    _aim(seats, floor)


@inline
def _aim(seats: D2, floor: D1) -> None:
    """The focus stays open, so that any voice passes from its first syllable, unless voices compete."""
    followed, previous = int(floor[FOLLOWED]), int(floor[PREVIOUS])
    overlap, loudest = 0.0, followed
    for seat in range(seats.shape[1]):
        overlap = max(overlap, seats[OVERLAP, seat])
        if seats[SILENT, followed] > 0.5 and seats[ACTIVITY, seat] > seats[ACTIVITY, loudest]:
            loudest = seat
    wearer = _is_wearer(seats, followed, previous) and not _is_rival(seats, previous)
    gives_way = (wearer and overlap > RIVAL and seats[SILENT, followed] > HANDOVER) or _is_rival(seats, followed)
    if gives_way and not _is_rival(seats, previous):  # Back to the partner, ahead of their next word.
        floor[FOLLOWED] = followed = previous

    if abs(seats[SINE, followed] - floor[LOOK]) > 0.03:
        floor[LOOK] = seats[SINE, followed]
    contested = overlap > (CONTESTED if seats[SILENT, followed] < HANDOVER else RIVAL) >= seats[OVERLAP, followed]
    floor[FOCUS] = clamp(floor[FOCUS] + (TICK if contested else -TICK) / 0.1, 0.0, 1.0)
    known = seats[SILENT, loudest] < 1 and seats[PRESENCE, loudest] > 0.1 and seats[VOICE, loudest] > LEAST_VOICE
    floor[DIRECTION] = seats[SINE, loudest] if known else UNKNOWN
