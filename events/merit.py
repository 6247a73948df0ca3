"""What its outcomes say of a method or a procedure."""

from math import sqrt

from anima.schemas.memory import Memory

Z = 1.96
PROVEN_USES, PROVEN_BOUND = 10, 0.55
REVISE_FAILURES, REVISE_CONFIDENCE = 2, 0.6
FAILURES, LOW_UTILITY = 3, 0.3


def wilson(successes: int, trials: int) -> float:
    """The lower bound of the rate of success, at 95%."""
    if not trials:
        return 0.0
    rate = successes / trials
    spread = Z * sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    return max(0.0, (rate + Z**2 / (2 * trials) - spread) / (1 + Z**2 / trials))


def outcomes(memory: Memory) -> int:
    return memory.successes + memory.failures


def bound(memory: Memory) -> float:
    return wilson(memory.successes, outcomes(memory))


def is_proven(memory: Memory) -> bool:
    """It is worked out afresh each time, so a method loses it again when its record falls."""
    return outcomes(memory) >= PROVEN_USES and bound(memory) >= PROVEN_BOUND


def needs_revision(procedure: Memory) -> bool:
    return procedure.failures >= REVISE_FAILURES and procedure.successes < REVISE_CONFIDENCE * outcomes(procedure)


def is_failing(memory: Memory) -> bool:
    """A procedure with such a record fades, however often it is tried."""
    failed = memory.kind == "procedure" and memory.failures >= FAILURES
    return failed and memory.successes < LOW_UTILITY * outcomes(memory)


def record_of(memory: Memory) -> str:
    """In words, such as "proven, right 9 of 10 times"."""
    standing = ["proven" if is_proven(memory) else "unproven"] * (memory.kind == "method")
    tally = [f"right {memory.successes} of {outcomes(memory)} times"] * bool(outcomes(memory))
    return ", ".join(standing + tally)
